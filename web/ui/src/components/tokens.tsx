import { type ReactNode, useState } from "react";
import { Button } from "./buttons";
import { Confirm, Dialog } from "./Dialog";
import { Form, TextField } from "./forms";
import { Item } from "./Page";
import { CopyField } from "./text";
import type { Draft } from "./useDraft";

/** Lists tokens, each with a button that revokes it after a confirmation. */
export function TokenList<Token extends { id: string; name: string }>(props: {
  tokens: Token[];
  about(token: Token): string;
  revoke(token: Token): Promise<unknown>;
  /** The text that says what revoking a token does. */
  warning: string;
  empty: ReactNode;
}) {
  const [toDelete, setToDelete] = useState<Token>();
  if (!props.tokens.length) return props.empty;
  return (
    <>
      <ul className="list">
        {props.tokens.map((token) => (
          <Item key={token.id} title={token.name} about={props.about(token)}>
            <Button aria-label={`Revoke ${token.name}`} onClick={() => setToDelete(token)}>
              Revoke
            </Button>
          </Item>
        ))}
      </ul>
      {toDelete && (
        <Confirm
          title={`Revoke ${toDelete.name}?`}
          verb="Revoke"
          action={() => props.revoke(toDelete)}
          onClose={() => setToDelete(undefined)}
        >
          {props.warning}
        </Confirm>
      )}
    </>
  );
}

/** The dialog that makes a token and shows it once. */
export function NewToken<Made extends { token: string }>(props: {
  title: string;
  draft: Omit<Draft<{ name: string }>, "field">;
  make(name: string): Promise<Made>;
  advice?(made: Made): ReactNode;
  /** More fields. */
  children?: ReactNode;
}) {
  const { values, change, discard, close, notice } = props.draft;
  const [made, setMade] = useState<Made>();
  async function make() {
    setMade(await props.make(values.name));
    discard();
  }
  return (
    <Dialog title={props.title} onClose={close}>
      {made ? (
        <>
          <p>Copy it now. It is not shown again.</p>
          <CopyField label="Token" value={made.token} />
          {props.advice?.(made)}
        </>
      ) : (
        <Form submit="Make token" action={make} onCancel={close}>
          {notice}
          <TextField label="What it is for" required value={values.name} onChange={(name) => change({ name })} />
          {props.children}
        </Form>
      )}
    </Dialog>
  );
}
