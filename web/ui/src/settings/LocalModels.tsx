import type { Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState } from "react";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { Button } from "../components/buttons";
import { ConfirmDeletion } from "../components/ConfirmDeletion";
import { Item } from "../components/Page";
import { Badge, Loaded, Loading, Notice } from "../components/status";
import { withoutConfigKeys } from "../lib/config-keys";
import { bytes } from "../lib/format";

const isBusy = ({ status }: Schemas["LocalModelInfo"]) => status === "preparing" || status === "downloading";

/** Lists the models that can run on the server's machine, and downloads the chosen one. */
export function LocalModels({ onReady }: { onReady(): unknown }) {
  const query = useQuery({
    queryKey: ["local models"],
    queryFn: async () => (await api.listLocalModels()).items,
    refetchInterval: ({ state }) => Boolean(state.data?.some(isBusy)) && 500,
  });
  const [started, setStarted] = useState<string>();
  const [isStopping, setStopping] = useState(false);
  const busy = query.data?.find(isBusy);
  if (busy && started !== busy.id) setStarted(busy.id); // begun before a reload
  const isReady = query.data?.some(({ id, status }) => id === started && status === "chosen");
  const announce = useEffectEvent(onReady);
  useEffect(() => void (isReady && announce()), [isReady]);

  async function start(model_id: string) {
    await api.startLocalModel({ model_id });
    await refresh("local models");
    setStarted(model_id);
  }
  async function stop() {
    await api.changeSettings({ body: { local_model: null } });
    await refresh("local models", "server", "models", "settings", "prices");
  }
  return (
    <Loaded query={query}>
      {(models) => (
        <div className="stack">
          <ul className="list" aria-label="Local models">
            {models.map(({ id, title, about, size, received, status }) => (
              <Item key={id} title={title} about={`${about} ${bytes(size)}, from Hugging Face.`}>
                {status === "preparing" && <Loading>Getting ready…</Loading>}
                {status === "downloading" && (
                  <progress aria-label={`Download of ${title}`} value={received} max={size} />
                )}
                {status === "chosen" && <Badge tone="good">In use</Badge>}
                {status === "chosen" && <Button onClick={() => setStopping(true)}>Stop using</Button>}
                {!busy && status !== "chosen" && (
                  <Button
                    aria-label={`${status === "downloaded" ? "Use" : "Download"} ${title}`}
                    onClick={() => start(id)}
                  >
                    {status === "downloaded" ? "Use" : "Download"}
                  </Button>
                )}
              </Item>
            ))}
          </ul>
          {isStopping && (
            <ConfirmDeletion
              title="Stop using the local model?"
              verb="Stop using"
              dependents={() => api.listProviderDependents({ name: "local" })}
              action={stop}
              onClose={() => setStopping(false)}
            >
              Its file stays on the server's machine.
            </ConfirmDeletion>
          )}
          {busy && <p className="hint">It goes on if you close this page.</p>}
          {models.map(
            ({ id, error }) =>
              error && (
                <Notice key={id} tone="bad">
                  {withoutConfigKeys(error)}
                </Notice>
              ),
          )}
        </div>
      )}
    </Loaded>
  );
}
