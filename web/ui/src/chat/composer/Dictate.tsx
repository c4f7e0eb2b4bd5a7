import { CircleStop, Mic } from "lucide-react";
import { useEffect, useState } from "react";
import { api } from "../../api/client";
import { useServer } from "../../api/queries";
import { IconButton } from "../../components/buttons";

/** A button that records speech for the server to transcribe. A browser's recognition would send it to its maker. */
export function Dictate({ onText }: { onText(text: string): void }) {
  const canTranscribe = useServer().data?.can_transcribe;
  const [recorder, setRecorder] = useState<MediaRecorder>();
  useEffect(() => () => recorder && release(recorder), [recorder]);

  async function start() {
    if (!canTranscribe) throw new Error("This server has no service for dictation. Its operator can set one up.");
    if (!navigator.mediaDevices) throw new Error("A browser offers its microphone only over HTTPS or on localhost.");
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
      throw new Error("No microphone could be used. Allow it for this site in the browser's settings.");
    });
    const made = new MediaRecorder(stream);
    made.onstart = () => setRecorder(made);
    made.start();
  }
  async function finish(running: MediaRecorder) {
    try {
      const { data } = await new Promise<BlobEvent>((resolve) => {
        running.ondataavailable = resolve;
        running.stop();
      });
      release(running);
      const file = new File([data], `speech.${/\/(\w+)/.exec(data.type)?.[1] ?? "webm"}`);
      onText((await api.transcribe({ body: { file } })).text);
    } finally {
      setRecorder(undefined);
    }
  }
  return (
    <IconButton
      icon={recorder ? CircleStop : Mic}
      label={recorder ? "Finish dictating" : "Dictate"}
      className={recorder ? "bad" : ""}
      onClick={() => (recorder ? finish(recorder) : start())}
    />
  );
}

function release(recorder: MediaRecorder): void {
  for (const track of recorder.stream.getTracks()) track.stop();
}
