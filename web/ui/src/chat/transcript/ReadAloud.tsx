import { CircleStop, Volume2 } from "lucide-react";
import { useEffect } from "react";
import { api } from "../../api/client";
import { useServer } from "../../api/queries";
import { IconButton } from "../../components/buttons";
import { showError } from "../../components/toasts";
import { observable, useObservable } from "../../lib/observable";

const reading = observable<{ text: string; stop(): void } | undefined>(undefined);
const LONGEST_PIECE = /[\s\S]{1,3500}(?:[.!?\n]|$)|[\s\S]{1,3500}/g; // OpenAI's route takes 4,096 characters
globalThis.speechSynthesis?.getVoices(); // Chromium begins to load them at the first call

/** A button that reads text aloud. It avoids the browser's remote voices, which send the text to their maker. */
export function ReadAloud({ text }: { text: string }) {
  const canSpeak = useServer().data?.can_speak;
  const isReading = useObservable(reading)?.text === text;
  useEffect(() => () => void (reading.get()?.text === text && reading.get()?.stop()), [text]);

  async function read() {
    reading.get()?.stop();
    const stopping = new AbortController();
    const mine = { text, stop: () => stopping.abort() };
    reading.set(mine);
    try {
      const spoken = text.replace(/```[\s\S]*?```/g, " ").replace(/\]\([^)\s]*\)|[*#`|>[]/g, "");
      for (const piece of spoken.match(LONGEST_PIECE) ?? []) {
        if (piece.trim()) await (canSpeak ? byServer : byBrowser)(piece, stopping.signal);
        stopping.signal.throwIfAborted();
      }
    } catch (error) {
      if (!stopping.signal.aborted) throw error;
    } finally {
      if (reading.get() === mine) reading.set(undefined);
    }
  }
  return isReading ? (
    <IconButton icon={CircleStop} label="Stop reading" onClick={() => reading.get()?.stop()} />
  ) : (
    <IconButton icon={Volume2} label="Read aloud" onClick={() => void read().catch(showError)} />
  );
}

async function byServer(text: string, signal: AbortSignal): Promise<void> {
  const audio = new Audio(URL.createObjectURL(await api.speak({ body: { text } }, { signal })));
  signal.onabort = () => audio.pause();
  const ended = new Promise((resolve) => audio.addEventListener("pause", resolve));
  await Promise.all([audio.play(), ended]).finally(() => URL.revokeObjectURL(audio.src));
}

async function byBrowser(text: string, signal: AbortSignal): Promise<void> {
  const voices = globalThis.speechSynthesis?.getVoices().filter((voice) => voice.localService) ?? [];
  const voice = voices.find((each) => each.lang.startsWith(navigator.language.slice(0, 2))) ?? voices[0];
  if (!voice)
    throw new Error("This device has no voice of its own. The server's operator can set up a speech service.");
  signal.onabort = () => speechSynthesis.cancel();
  await new Promise((onend) => {
    speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { voice, onend, onerror: onend }));
  });
}
