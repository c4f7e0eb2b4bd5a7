import { all, type Schemas } from "@retinue/client";
import { useQuery } from "@tanstack/react-query";
import { ChevronRight } from "lucide-react";
import { useId, useState } from "react";
import { api } from "../../api/client";
import { useConnectors } from "../../api/queries";
import { IconButton } from "../../components/buttons";
import { Collapsible } from "../../components/Collapsible";
import { Dialog } from "../../components/Dialog";
import { Checkbox, Form, Group, LinesField, options, Select, TextField, toggled } from "../../components/forms";
import { ErrorNotice, Loaded, Notice } from "../../components/status";
import { showToast } from "../../components/toasts";
import { useKeptState } from "../../components/useKeptState";
import { bytes, count, plural } from "../../lib/format";
import { useDebounced } from "../../lib/useDebounced";

interface Source {
  name: string;
  repository: string;
  ref: string | undefined;
}

/** The dialog that attaches files from a repository to a message. */
export default function RepositoryPicker(props: { onAttach(files: Schemas["FileInfo"][]): void; onClose(): void }) {
  const connectors = useConnectors().data ?? [];
  const [name, setName] = useKeptState("connector", connectors[0]?.name ?? "");
  const [repository, setRepository] = useKeptState("repository", "");
  const [ref, setRef] = useKeptState("repository's ref", "");
  const list = useId();
  const known = useQuery({ queryKey: ["repositories", name], queryFn: () => api.listRepositories({ name }) });
  const source = {
    name,
    repository: useDebounced(repository.trim(), 400),
    ref: useDebounced(ref.trim(), 400) || undefined,
  };
  return (
    <Dialog title="Attach from a repository" onClose={props.onClose}>
      {connectors.length > 1 && (
        <Select label="Connector" value={name} onChange={setName}>
          {options(connectors.map((each) => each.name))}
        </Select>
      )}
      {known.error && <ErrorNotice error={known.error} retry={known.refetch} />}
      <div className="columns">
        <TextField
          label="Repository"
          placeholder="owner/name, or its address"
          list={list}
          value={repository}
          onChange={setRepository}
        />
        <TextField label="Branch, tag or commit" placeholder="The default branch" value={ref} onChange={setRef} />
      </div>
      <datalist id={list}>{options(known.data?.items.map((each) => each.name) ?? [])}</datalist>
      {/.\/./.test(source.repository) && <Files key={JSON.stringify(source)} source={source} {...props} />}
    </Dialog>
  );
}

function Files({ source, onAttach, onClose }: { source: Source } & Parameters<typeof RepositoryPicker>[0]) {
  const [paths, setPaths] = useKeptState<string[]>(`paths in ${JSON.stringify(source)}`, []);
  const [typedExclude, setExclude] = useKeptState<string[]>(`left out of ${JSON.stringify(source)}`, []);
  const { name, ...where } = source;
  const pick = { ...where, paths, exclude: useDebounced(typedExclude, 400) };
  const estimate = useQuery({
    queryKey: ["estimate", name, pick],
    queryFn: () => api.estimateTokens({ name, body: pick }),
    enabled: paths.length > 0,
  });
  async function attach() {
    if (!paths.length) throw new Error("Choose at least one file or folder.");
    const body = { ...pick, exclude: typedExclude, ref: estimate.data?.commit ?? pick.ref };
    const { files, skipped } = await api.attachFiles({ name, body });
    setPaths([]);
    onAttach(files);
    if (skipped.length) showToast(`${plural(skipped.length, "file")} left out.`);
  }
  return (
    <Form submit="Attach" action={attach} onDone={onClose} onCancel={onClose}>
      <Group label="Files">
        <div className="tree">
          <Checkbox
            label="The whole repository"
            value={paths.includes("")}
            onChange={(isIn) => setPaths(isIn ? [""] : [])}
          />
          <Folder source={source} path="" paths={paths} onChange={setPaths} />
        </div>
      </Group>
      <LinesField
        label="Leave out"
        hint="Patterns as in .gitignore, one on each line."
        rows={1}
        value={typedExclude}
        onChange={setExclude}
      />
      <div role="status">
        {paths.length > 0 && (
          <Loaded query={estimate}>
            {({ files, size, tokens, excess, skipped }) => (
              <Notice tone={excess ? "warning" : "info"}>
                About {count(tokens)} tokens in {plural(files, "file")} ({bytes(size)}). {excess}
                {skipped.length > 0 && (
                  <Collapsible summary={`${skipped.length} left out`}>
                    {skipped.map(({ path, reason }) => (
                      <p key={path}>
                        {path}: {reason}
                      </p>
                    ))}
                  </Collapsible>
                )}
              </Notice>
            )}
          </Loaded>
        )}
      </div>
    </Form>
  );
}

function Folder(props: { source: Source; path: string; paths: string[]; onChange(paths: string[]): void }) {
  const { source, path, paths, onChange } = props;
  const [open, setOpen] = useState<string[]>([]);
  const entries = useQuery({
    queryKey: ["tree", source, path],
    queryFn: () => all((cursor) => api.browseTree({ ...source, path, cursor })),
  });
  const isInside = paths.some((chosen) => chosen === "" || `${path}/`.startsWith(`${chosen}/`));
  return (
    <Loaded query={entries}>
      {(found) => (
        <ul>
          {found.map((entry) => {
            const label = entry.path.slice(entry.path.lastIndexOf("/") + 1);
            const isOpen = open.includes(entry.path);
            const apart = paths.filter((chosen) => !chosen.startsWith(`${entry.path}/`));
            return (
              <li key={entry.path}>
                <div className="row tight">
                  <Checkbox
                    label={entry.kind === "folder" ? `${label}/` : label}
                    value={isInside || paths.includes(entry.path)}
                    disabled={isInside || entry.kind === "link" || entry.kind === "submodule"}
                    onChange={(isIn) => onChange(toggled(apart, entry.path, isIn))}
                  />
                  {entry.kind === "folder" ? (
                    <IconButton
                      icon={ChevronRight}
                      label={`Open ${label}`}
                      aria-expanded={isOpen}
                      onClick={() => setOpen(toggled(open, entry.path, !isOpen))}
                    />
                  ) : (
                    <span className="hint">{bytes(entry.size)}</span>
                  )}
                </div>
                {isOpen && <Folder {...props} path={entry.path} />}
              </li>
            );
          })}
        </ul>
      )}
    </Loaded>
  );
}
