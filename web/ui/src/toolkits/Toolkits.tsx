import type { Schemas } from "@retinue/client";
import { Blocks, Sparkles } from "lucide-react";
import { Route, Switch } from "wouter";
import { useMe, useSkills, useToolkits, useToolsets } from "../api/queries";
import { Item, Page, Section } from "../components/Page";
import { Badge, Empty, Loaded } from "../components/status";
import { joined, plural } from "../lib/format";
import { OTHER_KINDS, useKindTitle, useSavedToolkits } from "./entry";
import { EditToolkit, NewToolkit } from "./ToolkitPages";
import { ToolsetPage, ToolsetStatus } from "./ToolsetPage";

/** Routes /toolkits to the overview, a new toolkit, or one toolset's page. */
export default function Toolkits() {
  return (
    <Switch>
      <Route path="/toolkits/_new/:type">{({ type }) => <NewToolkit key={type} type={type} />}</Route>
      <Route path="/toolkits/:name/edit">{({ name }) => <EditToolkit key={name} name={name} />}</Route>
      <Route path="/toolkits/:name">{({ name }) => <ToolsetPage key={name} name={decodeURIComponent(name)} />}</Route>
      <Route component={Overview} />
    </Switch>
  );
}

function Overview() {
  const { can, user } = useMe();
  const [toolsets, kinds, skills] = [useToolsets(), useToolkits(), useSkills()];
  const titleOf = useKindTitle();
  const others = (useSavedToolkits().data ?? []).filter(({ owner }) => owner && owner !== user.name);
  const row = (set: Schemas["ToolsetInfo"]) => {
    const kind = set.saved_type ? titleOf(set.saved_type) : set.is_mcp && "MCP server";
    const state = set.error ?? (set.tools.length > 0 && plural(set.tools.length, "tool"));
    return (
      <Item
        key={set.name}
        title={set.name}
        href={`/toolkits/${encodeURIComponent(set.name)}`}
        about={joined(kind, set.login !== "needed" && state)}
      >
        <ToolsetStatus set={set} />
      </Item>
    );
  };
  const operators = toolsets.data?.filter((set) => !set.saved_type) ?? [];
  return (
    <Page title="Toolkits">
      <Section title="Saved" about="Each is set up once, for as many agents as you like.">
        <Loaded query={toolsets}>
          {(all) =>
            all.some((set) => set.saved_type) ? (
              <ul className="list">{all.filter((set) => set.saved_type).map(row)}</ul>
            ) : (
              <Empty icon={Blocks} title="None yet">
                {can("agents") && "Set one up below. "}
                {!can("admin") && "An admin can grant you some."}
              </Empty>
            )
          }
        </Loaded>
      </Section>
      {can("agents") && (
        <Section title="Set one up">
          <Loaded query={kinds}>
            {(all) => (
              <ul className="list">
                {[...all.filter((kind) => kind.open_to_callers || kind.error), ...OTHER_KINDS].map((kind) => {
                  const { error } = kind;
                  return (
                    <Item
                      key={kind.type}
                      title={kind.title}
                      href={error ? undefined : `/toolkits/_new/${kind.type}`}
                      about={error ?? kind.description.split("\n")[0]}
                    />
                  );
                })}
              </ul>
            )}
          </Loaded>
        </Section>
      )}
      {operators.length > 0 && (
        <Section title="On this server" about="Built in, or from the operator's files.">
          <ul className="list">{operators.map(row)}</ul>
        </Section>
      )}
      {others.length > 0 && (
        <Section title="Members' own" about="Private to the member who set each up.">
          <ul className="list">
            {others.map(({ name, type, owner }) => (
              <Item key={name} title={name} href={`/toolkits/${name}`} about={`${titleOf(type)} · ${owner}`} />
            ))}
          </ul>
        </Section>
      )}
      <Section title="Skills" about="Instructions that an agent loads when they fit, or when a message has @name.">
        <Loaded query={skills}>
          {(all) =>
            all.length ? (
              <ul className="list">
                {all.map(({ name, description, required_tool_servers }) => (
                  <Item key={name} title={`@${name}`} about={description}>
                    {required_tool_servers.map((needed) => (
                      <Badge key={needed}>Needs {needed}</Badge>
                    ))}
                  </Item>
                ))}
              </ul>
            ) : (
              <Empty icon={Sparkles} title="No skills yet">
                The operator adds one as <code>skills/NAME/SKILL.md</code>.
              </Empty>
            )
          }
        </Loaded>
      </Section>
    </Page>
  );
}
