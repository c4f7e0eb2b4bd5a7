import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

interface Props {
  summary: ReactNode;
  className?: string;
  /** Until the person chooses. */
  isOpen?: boolean;
  children: ReactNode;
}

/** What it holds is rendered, and so loaded, only while it is open. */
export function Fold({ summary, className = "", isOpen: byDefault = false, children }: Props) {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? byDefault;
  return (
    <div className={`fold ${className}`}>
      <button type="button" aria-expanded={isOpen} onClick={() => choose(!isOpen)}>
        <ChevronRight className="chevron" />
        {summary}
      </button>
      {isOpen && <div className="inside stack">{children}</div>}
    </div>
  );
}
