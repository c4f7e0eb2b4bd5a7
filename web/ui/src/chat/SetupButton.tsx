import { SlidersHorizontal } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { useServer } from "../app/queries";
import { complain } from "../kit/toasts";
import { type Definition, NO_AGENT, PLATFORM, type Setup } from "./setup";

const SetupDialog = lazy(() => import("./SetupDialog"));

export interface SetupProps {
  setup: Setup;
  /** What it amounts to now. */
  current: Definition;
  /** Its `changes` are those made since. */
  onChange(setup: Setup): Promise<void>;
  /** Brings `current` up to date, since another tab may have changed it. */
  onOpen?: () => Promise<unknown>;
}

export function SetupButton(props: SetupProps) {
  const [isOpen, setOpen] = useState(false);
  const usual = useServer().data?.default_model;
  const { setup, current } = props;
  const unnamed = current.name && current.name !== NO_AGENT ? current.name : "No agent";
  const agent = setup.agent === "default" ? "Default agent" : (setup.agent?.replace(PLATFORM, "") ?? unnamed);
  const model = (current.model ?? usual)?.replace(/^[^/]*\//, "");
  return (
    <>
      <button
        type="button"
        className="button quiet setup"
        onClick={() => Promise.resolve(props.onOpen?.()).then(() => setOpen(true), complain)}
      >
        <SlidersHorizontal />
        <span className="unseen">Chat settings: </span>
        <span className="clip">
          {agent}
          {setup.version && ` v${setup.version}`}
          {model && ` · ${model}`}
        </span>
      </button>
      <Suspense>{isOpen && <SetupDialog {...props} onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
}
