// Generated from the server's OpenAPI description by `make web-types`. Don't edit.

export interface paths {
    "/api/sessions/{session_id}/messages": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Send Message
         * @description Commit a message. With `Accept: text/event-stream`, the answer is its task's events.
         */
        post: operations["sendMessage"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/edit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Edit Message
         * @description Send this in place of a task's message, by default the last. Unfinished tasks are stopped.
         */
        post: operations["editMessage"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/retry": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Retry Message
         * @description Send a task's message again, by default the last. Unfinished tasks are stopped.
         */
        post: operations["retryMessage"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/switch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Switch Version
         * @description Go back to the version of the conversation that a task is in. The next message follows that version.
         */
        post: operations["switchVersion"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/compact": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Compact Session
         * @description Start a task that summarises the conversation. Later tasks are sent the summary in its place.
         */
        post: operations["compactSession"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/stop": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Stop
         * @description Finish one task as `stopped`, or else every unfinished one.
         */
        post: operations["stop"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Events
         * @description Read the log, oldest first. With `Accept: text/event-stream` it replays and then goes on live, without end.
         *
         *     `Last-Event-ID` takes the place of `after`.
         */
        get: operations["readEvents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/history": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read History
         * @description List the conversation as it stands, as one summary for each task, newest first.
         */
        get: operations["readHistory"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/match": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Find Match
         * @description Find the turn that has the most of these words.
         */
        get: operations["findMatch"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/history/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read History Events
         * @description List the events of the tasks that no edit, retry or clear has replaced, oldest first.
         */
        get: operations["readHistoryEvents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/tasks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Tasks
         * @description List every task since the last clear, oldest first, including those that an edit or retry replaced.
         */
        get: operations["listTasks"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/tasks/{task_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Result
         * @description Read how a task ended, or where it stands.
         */
        get: operations["readResult"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/tasks/{task_id}/events": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Steps
         * @description Read a task's events and its sub-agents'. With `Accept: text/event-stream`, live up to its `task.finished`.
         */
        get: operations["readSteps"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Sessions
         * @description List sessions. The one with the latest message comes first.
         */
        get: operations["listSessions"];
        put?: never;
        /**
         * Create Session
         * @description Create a session. Without `agent`, it has the default one.
         */
        post: operations["createSession"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Session
         * @description Read a session's title, agent, status and usage.
         */
        get: operations["readSession"];
        put?: never;
        post?: never;
        /**
         * Delete Session
         * @description Stop a session's tasks, and erase it with its sub-agents' sessions and its files.
         */
        delete: operations["deleteSession"];
        options?: never;
        head?: never;
        /**
         * Change Session
         * @description Rename a session, or change its agent for the tasks sent from now on. Changes last while the agent does.
         */
        patch: operations["changeSession"];
        trace?: never;
    };
    "/api/sessions/{session_id}/settings": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Session Settings
         * @description Read the settings that a session's next task will run with. Each secret reads `***`.
         */
        get: operations["readSessionSettings"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/state": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read State
         * @description Read a session's structured state.
         */
        get: operations["readState"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Export Session
         * @description Export a session with all its events. Someone that it is shared with gets only the chat as it stands.
         */
        get: operations["exportSession"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/branch": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Branch Session
         * @description Create a session for the caller with this one's history up to a finished task, by default the last.
         */
        post: operations["branchSession"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/clear": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Clear Session
         * @description Stop a session's tasks and start its conversation afresh. The events stay in the log until it is deleted.
         */
        post: operations["clearSession"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/tasks/{task_id}/feedback": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /**
         * Rate Answer
         * @description Say whether a task's answer was good or bad. Whoever can read the task sees it in the history.
         */
        put: operations["rateAnswer"];
        post?: never;
        /**
         * Delete Feedback
         * @description Take back the feedback on a task's answer.
         */
        delete: operations["deleteFeedback"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/shares": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Shares
         * @description List the users who may read a session and branch from it. `*` is everyone.
         */
        get: operations["readShares"];
        /**
         * Share Session
         * @description Let these users, and no others, read the session and branch from it.
         */
        put: operations["shareSession"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/approvals": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Approvals
         * @description List the approvals and questions in the caller's sessions, and those that name the caller. Oldest first.
         */
        get: operations["listApprovals"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/calls/{call_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Call
         * @description Find a call by its id, and read what has become of it.
         */
        get: operations["readCall"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/calls": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Calls
         * @description List the session's calls that wait, for whatever reason.
         */
        get: operations["listCalls"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/calls/{call_id}/preview": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Preview Call
         * @description Preview what a waiting call would do now, if its tool can tell. The caller's approval is bound to that.
         */
        get: operations["previewCall"];
        put?: never;
        /**
         * Preview Edited Call
         * @description Preview what a waiting call would do with other arguments. The call itself stays as it is.
         */
        post: operations["previewEditedCall"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/calls/{call_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Answer Call
         * @description Decide a call or answer its question, with the scope `approve`. A client's actions on it need `run`.
         */
        post: operations["answerCall"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/signals/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Send Signal
         * @description End a workflow's wait for this signal. The JSON body is its value. If nothing waits yet, the signal is kept.
         */
        post: operations["sendSignal"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/grants": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Grants
         * @description List what has been allowed with `always`, and still is. Oldest first.
         */
        get: operations["listGrants"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/grants/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Revoke Grant
         * @description Revoke a tool's grants, so that its next call asks again.
         */
        delete: operations["revokeGrant"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/evals/cases": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Cases
         * @description List the cases of the sessions that the caller can read. An admin also gets those of the evals folder's YAML.
         */
        get: operations["listCases"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/evals/attempts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Run Case
         * @description Run a case once, and check the run. Without `agent`, it is the case's.
         */
        post: operations["runCase"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/tasks/{task_id}/replay": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Replay Turn
         * @description Run a finished turn again with its recorded tool results, and compare the two. No real tool runs.
         *
         *     Without `agent`, it is the session's own, as it is now.
         */
        post: operations["replayTurn"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/tasks/{task_id}/case": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Draft Case
         * @description Make a case of a finished turn, without keeping it.
         */
        get: operations["draftCase"];
        /**
         * Add Case
         * @description Add a turn to its agent's evals. Whoever can read the session has the case, until the session is deleted.
         */
        put: operations["addCase"];
        post?: never;
        /**
         * Remove Case
         * @description Take a turn out of the evals.
         */
        delete: operations["removeCase"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Agents
         * @description List the agents that the caller may use: the operator's files, and the latest version of each saved one.
         */
        get: operations["listAgents"];
        put?: never;
        /**
         * Create Agent
         * @description Check a definition, and save it as version 1.
         */
        post: operations["createAgent"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agents/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Agent
         * @description Read an agent's definition, by default the latest version's.
         */
        get: operations["readAgent"];
        /**
         * Update Agent
         * @description Save a whole definition as the next version. `***` keeps a stored secret.
         *
         *     With `base_version`, the answer is 409 if someone has saved a later one.
         */
        put: operations["updateAgent"];
        post?: never;
        /**
         * Delete Agent
         * @description Delete an agent with all its versions. Its sessions can still be read, and can be given another agent.
         */
        delete: operations["deleteAgent"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agents/{name}/versions/{version}/restore": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Restore Agent
         * @description Save an earlier version as the next one, with the secrets that it had.
         */
        post: operations["restoreAgent"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agents/{name}/versions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Versions
         * @description List an agent's versions, newest first.
         */
        get: operations["listVersions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agents/{name}/sharing": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Agent Sharing
         * @description Say who may use an agent, and why.
         */
        get: operations["readAgentSharing"];
        /**
         * Share Agent
         * @description Let these, and no others, use an agent. The tasks of those who lose it are stopped.
         */
        put: operations["shareAgent"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agent-files": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Read Agent File
         * @description Read the definition in an `.agent.md`. Nothing is saved, and no variable is expanded.
         */
        post: operations["readAgentFile"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agent-files/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Export Agent
         * @description Export an agent as an `.agent.md`, without its secrets.
         */
        get: operations["exportAgent"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/platform/agents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Platform Agents
         * @description List the Alita platform's agents, if any. A session names one as `platform:NAME` or `platform:NAME@VERSION`.
         */
        get: operations["listPlatformAgents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/platform/agents/{name}/versions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Platform Versions
         * @description List the versions of a platform agent, given its name or id.
         */
        get: operations["listPlatformVersions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/people": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List People
         * @description List the names of the users and groups that an agent can be shared with.
         */
        get: operations["listPeople"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/pipelines/graph": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Read Pipeline Graph
         * @description Check a pipeline, and list its nodes and edges. Nothing is saved. A 422 names the node at fault.
         */
        post: operations["readPipelineGraph"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Triggers
         * @description List the caller's triggers, and those that name them. An admin sees all.
         */
        get: operations["listTriggers"];
        put?: never;
        /**
         * Create Trigger
         * @description Make a trigger for any agent. A webhook without a `secret` gets one, which only this answer shows.
         */
        post: operations["createTrigger"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers/preview": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Preview Trigger
         * @description Check a trigger's settings, and say when it would run.
         */
        post: operations["previewTrigger"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers/{trigger_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Trigger
         * @description Read a trigger, with its next times and its last run.
         */
        get: operations["readTrigger"];
        /**
         * Change Trigger
         * @description Replace the settings of a trigger that was made here. A secret that is `***` or left out stays.
         */
        put: operations["changeTrigger"];
        post?: never;
        /**
         * Delete Trigger
         * @description Delete a trigger that was made here. The sessions of its runs stay.
         */
        delete: operations["deleteTrigger"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers/{trigger_id}/pause": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Pause Trigger
         * @description Start no more runs. Those that have begun go on.
         */
        post: operations["pauseTrigger"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers/{trigger_id}/resume": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Resume Trigger
         * @description Start runs again. The times that passed meanwhile are not made up.
         */
        post: operations["resumeTrigger"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers/{trigger_id}/runs": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Trigger Runs
         * @description List a trigger's runs, newest first.
         */
        get: operations["listTriggerRuns"];
        put?: never;
        /**
         * Run Trigger
         * @description Run a trigger now, even if it is paused.
         */
        post: operations["runTrigger"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers/{trigger_id}/runs/{run_id}/stop": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Stop Trigger Run
         * @description Stop a run, whoever it runs as.
         */
        post: operations["stopTriggerRun"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/triggers/{trigger_id}/deliveries": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Deliveries
         * @description List what came to a webhook in the last 30 days, newest first.
         */
        get: operations["listDeliveries"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/webhooks/triggers/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Receive Delivery
         * @description Take a delivery that is signed with the webhook's secret, or has it as a bearer token. Its body is JSON.
         */
        post: operations["receiveDelivery"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/channels": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Channels
         * @description List the caller's channels. An admin also gets those of the operator's config.
         */
        get: operations["listChannels"];
        put?: never;
        /**
         * Create Channel
         * @description Add a channel, which is told of what the caller can decide, and of their triggers' runs.
         */
        post: operations["createChannel"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/channels/{channel_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Delete Channel
         * @description Remove one of the caller's channels.
         */
        delete: operations["deleteChannel"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/channels/{channel_id}/test": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Test Channel
         * @description Send a channel a notice now, and say how that went.
         */
        post: operations["testChannel"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/health": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Health
         * @description Report that the server is up, with its version. The answer is 503 once it is shutting down.
         */
        get: operations["health"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/server": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Server
         * @description Describe what is set up on this server. No other service is asked.
         */
        get: operations["readServer"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/models": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Models
         * @description List the models, each as `provider/model`.
         */
        get: operations["listModels"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/tools": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Tools
         * @description List the toolsets that the caller's own agents may use.
         */
        get: operations["listTools"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/mcp-servers": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Mcp Servers
         * @description List the MCP servers that the caller may use, each with its tools or the reason why it can't be reached.
         */
        get: operations["listMcpServers"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/skills": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Skills
         * @description List the operator's skills, each with its description.
         */
        get: operations["listSkills"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/usage": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Usage
         * @description List the caller's spending by UTC day and model. An admin may name another `user`, or `*` for everyone.
         */
        get: operations["readUsage"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/prices": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Prices
         * @description List each model's price and where it comes from, and the patterns that a price is set for.
         */
        get: operations["listPrices"];
        /**
         * Set Price
         * @description Set the price of a model, or of all that match a pattern. It counts from the next reply.
         */
        put: operations["setPrice"];
        post?: never;
        /**
         * Delete Price
         * @description Remove a price that was set here.
         */
        delete: operations["deletePrice"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/usage/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Export Usage
         * @description Export what /api/usage lists, as CSV.
         */
        get: operations["exportUsage"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/agents/{name}/dependents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Agent Dependents
         * @description List the agents that delegate or hand off to an agent, and the triggers that start it.
         */
        get: operations["listAgentDependents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge/{name}/dependents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Base Dependents
         * @description List the agents that search a knowledge base.
         */
        get: operations["listBaseDependents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/providers/{name}/dependents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Provider Dependents
         * @description List the agents and knowledge bases that use a provider's models, and the default model if it is one.
         */
        get: operations["listProviderDependents"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/toolkits": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Toolkits
         * @description List the kinds of toolkit, each with the schema of its settings, in which a secret has `writeOnly`.
         */
        get: operations["listToolkits"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/toolkits/{type}/check": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Check Settings
         * @description Try settings without saving them.
         */
        post: operations["checkSettings"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/tools/{name}/check": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Check Toolset
         * @description Try one of the server's toolsets, with the caller's own credentials if they have stored some.
         */
        post: operations["checkToolset"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/tools/run": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Run Tool
         * @description Run one tool in a new session, without a model. If it is `waiting` or still `running`, go on as with any task.
         */
        post: operations["runTool"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/saved-toolkits": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Saved Toolkits
         * @description List the saved toolkits that the caller manages. /api/tools has the tools and status of all they may use.
         */
        get: operations["listSavedToolkits"];
        put?: never;
        /**
         * Create Toolkit
         * @description Save a toolkit, which agents can then name in `tools`. An admin's is the server's, and a member's is private.
         */
        post: operations["createToolkit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/saved-toolkits/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Toolkit
         * @description Read a saved toolkit's settings. Each secret reads `***`.
         */
        get: operations["readToolkit"];
        /**
         * Update Toolkit
         * @description Replace a saved toolkit's settings, for every agent that names it.
         */
        put: operations["updateToolkit"];
        post?: never;
        /**
         * Delete Toolkit
         * @description Delete a saved toolkit and its grants. Without `force`, the answer is 409 and names what still uses it.
         */
        delete: operations["deleteToolkit"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/toolkits/check": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Try Toolkit
         * @description Test a toolkit, an MCP server or an API without saving it, and list its tools.
         */
        post: operations["tryToolkit"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/tools/{name}/uses": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Toolset Uses
         * @description List the agents, knowledge bases and members that have a toolset. For admins, and a private toolkit's owner.
         */
        get: operations["readToolsetUses"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/files": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Files
         * @description List the caller's uploads, oldest first.
         */
        get: operations["listFiles"];
        put?: never;
        /**
         * Upload File
         * @description Upload a document, a mail, an image or text. Send it in a message as the part `{"type": "file", "id": ...}`.
         */
        post: operations["uploadFile"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/files/{file_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read File
         * @description Describe an upload: the caller's own, or one in a session that they can read.
         */
        get: operations["readFile"];
        put?: never;
        post?: never;
        /**
         * Delete File
         * @description Delete an upload that has not been sent.
         */
        delete: operations["deleteFile"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/files/{file_id}/text": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read File Text
         * @description Read the text that a model gets of an upload.
         */
        get: operations["readFileText"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/files/{file_id}/content": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Download File
         * @description Download an upload, always as an attachment. Only an image has its own media type.
         */
        get: operations["downloadFile"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/audio/transcriptions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Transcribe
         * @description Turn speech into text. The answer is 409 if the config has no `audio.transcription`.
         */
        post: operations["transcribe"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/audio/speech": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Speak
         * @description Turn text into speech. The answer is 409 if the config has no `audio.tts`.
         */
        post: operations["speak"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Bases
         * @description List the caller's own knowledge bases, and those that they have been granted.
         */
        get: operations["listBases"];
        put?: never;
        /**
         * Create Base
         * @description Make a knowledge base, and start its first sync.
         */
        post: operations["createBase"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Base
         * @description Say what a base holds, and how its sync stands.
         */
        get: operations["readBase"];
        put?: never;
        post?: never;
        /**
         * Delete Base
         * @description Delete a base that was made here, with its uploads and its grants.
         */
        delete: operations["deleteBase"];
        options?: never;
        head?: never;
        /**
         * Change Base
         * @description Replace the given settings of a base that was made here, and sync it.
         */
        patch: operations["changeBase"];
        trace?: never;
    };
    "/api/knowledge/{name}/sync": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Sync Base
         * @description Have a base brought up to date. Its `status` is `queued` or `syncing` until that has ended.
         */
        post: operations["syncBase"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge/{name}/search": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Search Base
         * @description Find the passages that best answer `q`, best first.
         */
        get: operations["searchBase"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge/{name}/passages/{passage_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Passages
         * @description Read a passage with its neighbours.
         */
        get: operations["readPassages"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge/{name}/documents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Documents
         * @description List a base's documents by their source: those whose source has `q`, or only those that `failed`.
         */
        get: operations["listDocuments"];
        put?: never;
        /**
         * Upload Document
         * @description Add a file, in place of any with its name, which may have folders. It is read by the sync that this starts.
         */
        post: operations["uploadDocument"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge/{name}/documents/{document_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Delete Document
         * @description Delete an uploaded file.
         */
        delete: operations["deleteDocument"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/knowledge/{name}/documents/{document_id}/file": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Open Document
         * @description Get a document that is an upload or a folder's file. A PDF opens in the browser, at `#page=N`.
         */
        get: operations["openDocument"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sessions/{session_id}/citations/{passage_id}/file": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Open Cited Document
         * @description Get the document of a passage that a session has retrieved. Anyone but its user needs the base itself.
         */
        get: operations["openCitedDocument"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/connectors": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Connectors
         * @description List the connectors granted to the caller. One that failed its check says why, and its other routes give 409.
         */
        get: operations["listConnectors"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/connectors/{name}/repositories": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Repositories
         * @description List the repositories that the connector's credentials reach, in the service's own pages.
         */
        get: operations["listRepositories"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/connectors/{name}/tree": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Browse Tree
         * @description List one folder of a repository, folders first.
         */
        get: operations["browseTree"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/connectors/{name}/estimate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Estimate Tokens
         * @description Estimate what attaching these files would add to a message.
         */
        post: operations["estimateTokens"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/connectors/{name}/attach": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Attach Files
         * @description Make an upload of each file. Send them in a message as any others.
         */
        post: operations["attachFiles"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sign-in": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Sign In
         * @description Say whether the cookie or token is good, without the 401 that a browser would log as an error.
         */
        get: operations["readSignIn"];
        put?: never;
        /**
         * Sign In
         * @description Sign in with a password. This sets the cookie that a browser uses in place of a token.
         */
        post: operations["signIn"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/sign-in": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Follow Link
         * @description Follow a sign-in link. It leads to a page of the web UI with a button, and by itself signs nobody in.
         */
        get: operations["followLink"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sign-in/link": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Sign In Link
         * @description Say whom a link's code would sign in.
         */
        get: operations["readSignInLink"];
        put?: never;
        /**
         * Sign In With Link
         * @description Sign in with a link's code, which uses it up and sets the cookie. It can replace a forgotten password.
         */
        post: operations["signInWithLink"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sign-out": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Sign Out Page
         * @description Say where a browser goes after signing out here, to sign out at the provider or the proxy too.
         */
        get: operations["readSignOutPage"];
        put?: never;
        /**
         * Sign Out
         * @description End the cookie's sign-in. A token is left as it is.
         */
        post: operations["signOut"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/me": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Identity
         * @description Read the caller's user, the scopes of this token or cookie, and the dollars spent this month.
         */
        get: operations["readIdentity"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/me/password": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /**
         * Change Password
         * @description Change the caller's password, and sign every other browser out.
         */
        put: operations["changePassword"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/tokens": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Tokens
         * @description List the caller's tokens. An admin may name another `user`, or `*` for everyone.
         */
        get: operations["listTokens"];
        put?: never;
        /**
         * Create Token
         * @description Create a token. The answer shows it this once.
         */
        post: operations["createToken"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/tokens/{token_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Revoke Token
         * @description Revoke one of the caller's tokens. An admin can revoke anyone's.
         */
        delete: operations["revokeToken"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/credentials": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Credentials
         * @description List the caller's stored credentials. Their values are never shown.
         */
        get: operations["listCredentials"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/credentials/targets": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Credential Targets
         * @description List the providers, toolsets and connectors that the caller can store credentials for.
         */
        get: operations["listCredentialTargets"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/credentials/{kind}/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /**
         * Store Credentials
         * @description Store credentials, which the caller's tasks then use in place of the operator's.
         */
        put: operations["storeCredentials"];
        post?: never;
        /**
         * Delete Credentials
         * @description Delete stored credentials. The caller's tasks go back to the operator's.
         */
        delete: operations["deleteCredentials"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/sign-in/company": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Begin Company Sign In
         * @description Begin a sign-in at the OpenID Connect provider, and return where to send the browser.
         */
        post: operations["beginCompanySignIn"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/me/company": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Connect Company Account
         * @description Begin a sign-in whose company account then becomes the caller's way in, in place of their password.
         */
        post: operations["connectCompanyAccount"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/sign-in/callback": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Finish Company Sign In
         * @description Take the provider's answer, set the cookie, and send the browser on to the web UI.
         */
        get: operations["finishCompanySignIn"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/settings/sign-in": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Sign In Settings
         * @description Read the sign-in settings, and the addresses to give the provider. Each secret reads `***`.
         */
        get: operations["readSignInSettings"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        /**
         * Change Sign In Settings
         * @description Change the sign-in settings. Each given field is replaced whole, and every user is held to them at once.
         */
        patch: operations["changeSignInSettings"];
        trace?: never;
    };
    "/api/settings/sign-in/check": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Check Sign In Settings
         * @description Try the OpenID Connect provider as it would be after these changes. Nothing is saved.
         */
        post: operations["checkSignInSettings"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/memory": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Notes
         * @description List the notes that agents keep about the caller, oldest first.
         */
        get: operations["listNotes"];
        put?: never;
        /**
         * Add Note
         * @description Add a note. If one has the same text, that one is returned.
         */
        post: operations["addNote"];
        /**
         * Clear Notes
         * @description Delete all the notes about the caller.
         */
        delete: operations["clearNotes"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/memory/{note_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /**
         * Change Note
         * @description Replace a note's text.
         */
        put: operations["changeNote"];
        post?: never;
        /**
         * Delete Note
         * @description Delete a note, and erase it from the database.
         */
        delete: operations["deleteNote"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/users": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Users
         * @description List the users by name, disabled ones included.
         */
        get: operations["listUsers"];
        put?: never;
        /**
         * Create User
         * @description Add a user. Without a `password`, they need a sign-in link or a token.
         */
        post: operations["createUser"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/users/{name}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read User
         * @description Read a user's role, granted tools and monthly cap.
         */
        get: operations["readUser"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        /**
         * Change User
         * @description Change the given fields of a user. Users are disabled and never deleted, so a name always means one person.
         */
        patch: operations["changeUser"];
        trace?: never;
    };
    "/api/users/{name}/link": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Create Link
         * @description Create a link that signs the user in once, within a day. With it they can replace a forgotten password.
         */
        post: operations["createLink"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/settings": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Settings
         * @description Read the settings that admins have saved, without those of the operator's files. Each secret reads `***`.
         */
        get: operations["readSettings"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        /**
         * Change Settings
         * @description Change the saved settings. Each given field is replaced whole.
         */
        patch: operations["changeSettings"];
        trace?: never;
    };
    "/api/provider-presets": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Provider Presets
         * @description List the known providers, each with its address and default model, and whether it needs a key.
         */
        get: operations["listProviderPresets"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/settings/check": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Check Provider
         * @description Try a provider without saving it.
         */
        post: operations["checkProvider"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/local-models": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Local Models
         * @description List the models that the server offers to download, and how far each download is.
         */
        get: operations["listLocalModels"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/local-models/{model_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /**
         * Start Local Model
         * @description Download a model to the server's machine, and then make it the default. The list shows how far that is.
         */
        put: operations["startLocalModel"];
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/audit": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Audit
         * @description List the audit log, newest first. A time without a zone is in UTC.
         */
        get: operations["listAudit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/audit/export": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Export Audit
         * @description Export every entry that matches as CSV, newest first.
         */
        get: operations["exportAudit"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/mcp-servers/{name}/login": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Begin Mcp Login
         * @description Begin a login, and return where to send the browser. It must come back signed in as the caller is now.
         */
        post: operations["beginMcpLogin"];
        /**
         * End Mcp Login
         * @description Log out of an MCP server, for every user.
         */
        delete: operations["endMcpLogin"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/mcp-servers/{name}/callback/{issuer}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Finish Mcp Login
         * @description Finish a login when the browser comes back, and send it on to the web UI.
         */
        get: operations["finishMcpLogin"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/livez": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Liveness
         * @description Answer 200 while the process runs. The database is not asked, since a restart wouldn't mend that.
         */
        get: operations["liveness"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/readyz": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Readiness
         * @description Answer 503 while the node shuts down or can't reach the database, or on a worker, can't reach Temporal.
         */
        get: operations["readiness"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/metrics": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Metrics
         * @description Read this node's metrics, in Prometheus's text format.
         */
        get: operations["metrics"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/overview": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Dispatch Overview
         * @description Count what is firing, open and online, and say who is on call and where the webhook is.
         */
        get: operations["readDispatchOverview"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/live": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Follow Dispatch
         * @description Follow all changes, with `Accept: text/event-stream`. Without that, only the first frame is returned.
         */
        get: operations["followDispatch"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/waiting-sessions": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Waiting Sessions
         * @description List the sessions of the server's own agents on call in which a call waits for approval.
         */
        get: operations["listWaitingSessions"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/sessions/{session_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read On Call Session
         * @description Find the investigation, incident or chat that the session of an agent on call is about.
         */
        get: operations["readOnCallSession"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/chats/{thread}/messages": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Chat Posts
         * @description List posts, newest first. `thread` is `alert_N`, `incident_inv_N`, `incident_coord_N` or `alga_dm:AGENT_ID`.
         */
        get: operations["listChatPosts"];
        put?: never;
        /**
         * Post To Chat
         * @description Post to a chat. The post reaches the chat's agent and those that it mentions, now or when they can read it.
         */
        post: operations["postToChat"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/chats/{thread}/typing": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Show Typing
         * @description Tell the chat that the caller is typing, or has stopped.
         */
        post: operations["showTyping"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/alerts": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Alerts
         * @description List alerts, newest first.
         */
        get: operations["listAlerts"];
        put?: never;
        /**
         * Send Test Alert
         * @description Fire a test alert. It is handled like one from the webhook.
         */
        post: operations["sendTestAlert"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/alert-groups": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Alert Groups
         * @description List alerts with one item for each name, newest first. A page may be short, or empty, and still have a next.
         */
        get: operations["listAlertGroups"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/alerts/{number}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Alert
         * @description Read an alert: its labels and status, and the investigation and incident that it belongs to.
         */
        get: operations["readAlert"];
        put?: never;
        /**
         * Act On Alert
         * @description Acknowledge, silence, unsilence, resolve or reopen an alert.
         */
        post: operations["actOnAlert"];
        /**
         * Delete Alert
         * @description Delete an alert. If it was its investigation's last, that and its thread go too.
         */
        delete: operations["deleteAlert"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/investigations": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Investigations
         * @description List investigations, newest first. `open` is pending, assigned, investigating or paused.
         *
         *     `search` reads titles, labels, outcomes and agents' names, and also the newest 1,000 alerts that match it.
         */
        get: operations["listInvestigations"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/investigations/{investigation_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Investigation
         * @description Read an investigation, with up to 200 of its alerts.
         */
        get: operations["readInvestigation"];
        put?: never;
        /**
         * Act On Investigation
         * @description Pause, resume, requeue, cancel, assign or silence an investigation. Cancelling leaves its alerts firing.
         */
        post: operations["actOnInvestigation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/investigations/{investigation_id}/incident": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Promote Investigation
         * @description Make an investigation an active incident. 409 if it belongs to one, or none of its alerts is firing.
         */
        post: operations["promoteInvestigation"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Incidents
         * @description List incidents, newest first. `open` is detected, triaging, active or mitigated.
         */
        get: operations["listIncidents"];
        put?: never;
        /**
         * Declare Incident
         * @description Declare an incident that comes from no alert.
         */
        post: operations["declareIncident"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Incident
         * @description Read an incident, with its alerts, investigations, tasks, timeline, and the statuses that it can move to.
         */
        get: operations["readIncident"];
        put?: never;
        post?: never;
        /**
         * Delete Incident
         * @description Delete an incident, with its own investigations and tasks. Its alerts stay.
         */
        delete: operations["deleteIncident"];
        options?: never;
        head?: never;
        /**
         * Change Incident
         * @description Change the given fields of an incident.
         */
        patch: operations["changeIncident"];
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/status": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Move Incident
         * @description Change an incident's status.
         *
         *     `active` also reopens one. Resolving it resolves its alerts, and drafts a post-mortem if no person has.
         *     Cancelling it sends its firing alerts back to their own investigations.
         */
        post: operations["moveIncident"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/alerts/{alert_number}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /**
         * Attach Alert
         * @description Add an alert to an open incident, with the others of its investigation. 409 if another open one has it.
         */
        put: operations["attachAlert"];
        post?: never;
        /**
         * Detach Alert
         * @description Take an alert out of an incident, with the others of its investigation, which starts again if one fires.
         */
        delete: operations["detachAlert"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/roles/{role}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        /**
         * Give Role
         * @description Give a role to a user or an agent, in place of whoever holds it. A viewer can hold none.
         */
        put: operations["giveRole"];
        post?: never;
        /**
         * End Role
         * @description Vacate a role. With `dispatch.fill_roles`, an agent that is online takes it at once.
         */
        delete: operations["endRole"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/updates": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Publish Status Update
         * @description Tell those affected where it stands. The answer is its entry in the timeline.
         */
        post: operations["publishStatusUpdate"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/timeline": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Add Timeline Note
         * @description Add a note to the timeline, in the caller's name.
         */
        post: operations["addTimelineNote"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/escalate": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Escalate Incident
         * @description Notify those that it escalates to. 409 without `dispatch.escalate_to` and `dispatch.notify`.
         */
        post: operations["escalateIncident"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/summarize": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Ask For Summary
         * @description Ask its investigator to write the summary.
         */
        post: operations["askForSummary"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/tasks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        /**
         * Create Incident Task
         * @description Add a task for one of the incident's agents.
         */
        post: operations["createIncidentTask"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/incidents/{number}/tasks/{task_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Cancel Incident Task
         * @description Cancel a task. It stays in the incident's list.
         */
        delete: operations["cancelIncidentTask"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/agents": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Dispatch Agents
         * @description List every agent that takes alerts, oldest first.
         */
        get: operations["listDispatchAgents"];
        put?: never;
        /**
         * Create Agent Token
         * @description Register an agent that runs elsewhere. The answer shows its token this once.
         */
        post: operations["createAgentToken"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/agents/{agent_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Revoke Agent Token
         * @description Delete an agent. Its streams end, its work goes to others, and its direct chat is deleted.
         */
        delete: operations["revokeAgentToken"];
        options?: never;
        head?: never;
        /**
         * Change Agent Token
         * @description Change the given fields of an agent. Work that it may no longer do goes to others.
         */
        patch: operations["changeAgentToken"];
        trace?: never;
    };
    "/api/dispatch/webhook-tokens": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Webhook Tokens
         * @description List the senders' tokens, oldest first. The tokens themselves are never shown.
         */
        get: operations["listWebhookTokens"];
        put?: never;
        /**
         * Create Webhook Token
         * @description Make a token for a sender of alerts. The answer has the webhook's address, and shows the token this once.
         */
        post: operations["createWebhookToken"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/webhook-tokens/{token_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Revoke Webhook Token
         * @description Revoke a sender's token. Alerts that are sent with it are refused from now on.
         */
        delete: operations["revokeWebhookToken"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/knowledge": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Knowledge
         * @description List the notes with every word of `search`, newest first, or if there are none, those with the most.
         */
        get: operations["listKnowledge"];
        put?: never;
        /**
         * Create Knowledge
         * @description Add a note for people and agents, with the caller as its author.
         */
        post: operations["createKnowledge"];
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/knowledge/{note_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * Read Knowledge
         * @description Read a note, whoever wrote it.
         */
        get: operations["readKnowledge"];
        /**
         * Replace Knowledge
         * @description Replace a whole note. The caller becomes its author.
         */
        put: operations["replaceKnowledge"];
        post?: never;
        /**
         * Delete Knowledge
         * @description Delete a note for good, whoever wrote it.
         */
        delete: operations["deleteKnowledge"];
        options?: never;
        head?: never;
        /**
         * Change Knowledge
         * @description Change the given fields of a note. The caller becomes its author.
         */
        patch: operations["changeKnowledge"];
        trace?: never;
    };
    "/api/dispatch/memories": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Memories
         * @description List what agents have chosen to remember. `search` works as it does for notes.
         */
        get: operations["listMemories"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/memories/{memory_id}": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        get?: never;
        put?: never;
        post?: never;
        /**
         * Delete Memory
         * @description Delete a memory for good, whichever agent's it is.
         */
        delete: operations["deleteMemory"];
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
    "/api/dispatch/peer-asks": {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        /**
         * List Peer Asks
         * @description List agents' questions to each other, newest first.
         */
        get: operations["listPeerAsks"];
        put?: never;
        post?: never;
        delete?: never;
        options?: never;
        head?: never;
        patch?: never;
        trace?: never;
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** AgentSharingChange */
        AgentSharingChange: {
            /**
             * Expected
             * @description Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved.
             * @default {}
             */
            expected?: {
                [key: string]: unknown;
            };
            /**
             * Shared With
             * @description Users, `group:NAME`, or `*` for everyone. Null goes back to the default.
             */
            shared_with: string[] | null;
        };
        /**
         * AgentSpec
         * @description An agent's definition. Every field is optional, so the same shape says what a session changes about it.
         */
        AgentSpec: {
            /**
             * Name
             * @default agent
             */
            name?: string;
            /**
             * Description
             * @default
             */
            description?: string;
            /**
             * Welcome Message
             * @default
             */
            welcome_message?: string;
            /**
             * Conversation Starters
             * @default []
             */
            conversation_starters?: string[];
            /**
             * Model
             * @description `provider/model`. Null is the server's default.
             */
            model?: string | null;
            /**
             * Instructions
             * @default
             */
            instructions?: string;
            /**
             * Knows Date
             * @description Tell the model today's date.
             * @default true
             */
            knows_date?: boolean;
            /**
             * Pipeline
             * @description A graph in YAML that decides its steps, in place of a model.
             */
            pipeline?: string | null;
            /**
             * Tools
             * @description The server's toolsets and tools, by name.
             * @default []
             */
            tools?: string[];
            /**
             * Client Tools
             * @default []
             */
            client_tools?: components["schemas"]["ClientToolSpec"][];
            /**
             * Toolsets
             * @default {}
             */
            toolsets?: {
                [key: string]: components["schemas"]["ToolsetSpec"];
            };
            /**
             * Added Toolsets
             * @description For a session's changes: these join the agent's `toolsets` instead of replacing them.
             * @default {}
             */
            added_toolsets?: {
                [key: string]: components["schemas"]["ToolsetSpec"];
            };
            /**
             * Excluded Toolsets
             * @description For a session's changes: those of the agent's `toolsets` to leave out.
             * @default []
             */
            excluded_toolsets?: string[];
            /**
             * Providers
             * @description Endpoints of its own, which `model` can name.
             * @default {}
             */
            providers?: {
                [key: string]: components["schemas"]["ProviderSpec"];
            };
            /** Lazy Tools Mode */
            lazy_tools_mode?: boolean | null;
            /**
             * Agents
             * @description Sub-agents, by name or by definition.
             * @default []
             */
            agents?: (string | components["schemas"]["AgentSpec"])[];
            /**
             * Agents Tool
             * @description Offer them all through one tool, given with the names of its arguments: `delegate(agent, task)`.
             */
            agents_tool?: string | null;
            /**
             * Handoffs
             * @description Agents that it may hand the conversation to, by name or by definition.
             * @default []
             */
            handoffs?: (string | components["schemas"]["AgentSpec"])[];
            /**
             * Remembers
             * @description As a sub-agent, it sees its own earlier tasks of the conversation.
             * @default false
             */
            remembers?: boolean;
            /**
             * Skills
             * @description Names or whole SKILL.md texts. Null is all of the server's.
             */
            skills?: string[] | null;
            /** State */
            state?: {
                [key: string]: unknown;
            } | null;
            /**
             * State Mode
             * @default tool
             * @enum {string}
             */
            state_mode?: "tool" | "reply";
            budget?: components["schemas"]["BudgetSpec"] | null;
            session_budget?: components["schemas"]["BudgetSpec"] | null;
            /**
             * Approval
             * @default {}
             */
            approval?: {
                [key: string]: "allow" | "ask" | "deny";
            };
            /**
             * Always Ask
             * @description Every call that isn't denied asks, whatever a rule or an earlier "always" allows.
             * @default false
             */
            always_ask?: boolean;
            /**
             * Cautious
             * @description Where no rule says otherwise, only tools that are known just to read run unasked, in its sub-agents too.
             * @default false
             */
            cautious?: boolean;
            /**
             * Approvers
             * @description The only users who may approve its calls: names, or `role:admin`. Empty means the session's user.
             * @default []
             */
            approvers?: string[];
            /** Approval Timeout */
            approval_timeout?: number | null;
            /**
             * Max Iterations
             * @default 25
             */
            max_iterations?: number;
            /**
             * Max Repeats
             * @default 5
             */
            max_repeats?: number;
            /** Max Rounds */
            max_rounds?: number | null;
            /** Max Calls */
            max_calls?: number | null;
            /**
             * Parallel Tool Calls
             * @default true
             */
            parallel_tool_calls?: boolean;
            /** Temperature */
            temperature?: number | null;
            /** Top P */
            top_p?: number | null;
            /** Max Tokens */
            max_tokens?: number | null;
            /** Reasoning Effort */
            reasoning_effort?: string | null;
            /**
             * Extra Body
             * @default {}
             */
            extra_body?: {
                [key: string]: unknown;
            };
            /**
             * Fallback Models
             * @default []
             */
            fallback_models?: string[];
            /**
             * Output Schema
             * @description A JSON Schema that the answer must fit.
             */
            output_schema?: {
                [key: string]: unknown;
            } | null;
            /**
             * Output Retries
             * @default 2
             */
            output_retries?: number;
            /**
             * Triggers
             * @description The schedules and webhooks that start it. They count only in a saved agent.
             * @default []
             */
            triggers?: components["schemas"]["TriggerSettings"][];
        };
        /** AgentTokenChanges */
        AgentTokenChanges: {
            /**
             * Expected
             * @description Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved.
             * @default {}
             */
            expected?: {
                [key: string]: unknown;
            };
            /**
             * Name
             * @default agent
             */
            name?: string;
            /**
             * Agent Type
             * @default hermes
             * @enum {string}
             */
            agent_type?: "alga" | "hermes" | "openclaw" | "other";
            /**
             * Capabilities
             * @default [
             *       "investigate"
             *     ]
             */
            capabilities?: ("investigate" | "command" | "communicate")[];
            /**
             * Scope
             * @description With `labels`, it takes only alerts that match all its selectors, and is preferred for those.
             * @default all
             * @enum {string}
             */
            scope?: "all" | "labels";
            /**
             * Label Selectors
             * @default []
             */
            label_selectors?: components["schemas"]["Selector"][];
            /** Expires At */
            expires_at?: string | null;
            /**
             * Enabled
             * @default true
             */
            enabled?: boolean;
        };
        /** AlertAction */
        AlertAction: {
            /**
             * Action
             * @enum {string}
             */
            action: "acknowledge" | "silence" | "unsilence" | "resolve" | "reopen";
            /**
             * Hours
             * @description How long `silence` lasts.
             * @default 24
             */
            hours?: number;
        };
        /** AttemptRequest */
        AttemptRequest: {
            /**
             * Agent
             * @description A name or a definition.
             */
            agent?: string | components["schemas"]["AgentSpec"] | null;
            /**
             * Version
             * @description Of a named agent. Without it, each task gets the latest.
             */
            version?: number | null;
            /** @description Fields of the agent to replace in this session, such as `model`, `temperature` or `tools`. */
            changes?: components["schemas"]["AgentSpec"] | null;
            /** @description A whole definition to try as the next version of the saved `agent`. `***` keeps a stored secret. */
            draft?: components["schemas"]["AgentSpec"] | null;
            /**
             * Max Cost
             * @description The run fails once it has spent this many dollars.
             */
            max_cost?: number | null;
            case: components["schemas"]["Case"];
            /**
             * Judge
             * @description The model that judges the rubric, in place of the case's.
             */
            judge?: string | null;
        };
        /** Body_read_agent_file */
        Body_read_agent_file: {
            /**
             * File
             * Format: binary
             */
            file: Blob;
        };
        /** Body_transcribe */
        Body_transcribe: {
            /**
             * File
             * Format: binary
             */
            file: Blob;
            /** Language */
            language?: string | null;
        };
        /** Body_upload_document */
        Body_upload_document: {
            /**
             * File
             * Format: binary
             */
            file: Blob;
        };
        /** Body_upload_file */
        Body_upload_file: {
            /**
             * File
             * Format: binary
             */
            file: Blob;
        };
        /** BudgetSpec */
        BudgetSpec: {
            /** Tokens */
            tokens?: number | null;
            /** Dollars */
            dollars?: number | null;
            /** Seconds */
            seconds?: number | null;
        };
        /**
         * CallAnswer
         * @description An answer to a call, with exactly one of `approve`, `claim`, `progress`, `result`, `parts` and `cut_off`.
         */
        CallAnswer: {
            /**
             * Approve
             * @default false
             */
            approve?: boolean;
            /**
             * Reason
             * @description Why it is denied, for the model.
             */
            reason?: string | null;
            /**
             * Arguments
             * @description Run with these instead.
             */
            arguments?: {
                [key: string]: unknown;
            } | null;
            /**
             * Always
             * @description Allow this tool for the rest of the session. If the call runs a command, allow only that command.
             * @default false
             */
            always?: boolean | string;
            /**
             * Preview
             * @description The preview that was shown. By default, the last one that the caller fetched, if any.
             *
             *     If the call would now do something else, the answer is 409 with the code `preview_changed`.
             */
            preview?: string | null;
            /**
             * Claim
             * @description Take a client tool's call before running it. Whoever comes second gets 409.
             *
             *     The answer has the `model` that made the call, and the `state`.
             * @default true
             * @constant
             */
            claim?: true;
            /**
             * Timeout
             * @description Until the result is due, for a tool that has no `timeout` of its own.
             */
            timeout?: number | null;
            /**
             * Progress
             * @description Text for whoever watches a claimed call. It isn't stored.
             * @default
             */
            progress?: string;
            /**
             * Offset
             * @description How many characters came before it, so that it can be sent again. The answer has the `offset` to go on from.
             */
            offset?: number | null;
            /**
             * Result
             * @description A client tool's result, the answer to a question, or the result of a cut-off step that did happen.
             */
            result?: unknown;
            /**
             * Parts
             * @description A result that has images.
             * @default []
             */
            parts?: (components["schemas"]["TextPart"] | components["schemas"]["ImagePart"])[];
            /**
             * Cut Off
             * @description Why the client can't tell how a call that it claimed has ended.
             * @default
             */
            cut_off?: string;
            /**
             * Is Error
             * @default false
             */
            is_error?: boolean;
            /**
             * State
             * @description Keys of the session's state to replace, with the result.
             */
            state?: {
                [key: string]: unknown;
            } | null;
        };
        /**
         * Case
         * @description One test of an agent. See docs/guides/testing/evals.md.
         */
        Case: {
            /**
             * Agent
             * @description The agent's name. In Python, also an `Agent`.
             */
            agent?: unknown;
            /**
             * Tools
             * @description What the tools answer. A call takes the first that fits. Equal ones are given in turn, and the last again.
             * @default []
             */
            tools?: components["schemas"]["ToolAnswer"][];
            /**
             * Real Tools
             * @description The tools that really run. A `*` pattern covers only those that are known just to read.
             * @default []
             */
            real_tools?: string[];
            /**
             * Schemas
             * @description An MCP server's tools, so that it needn't be there to list them.
             * @default []
             */
            schemas?: components["schemas"]["ToolSchema"][];
            /**
             * Extra Tools
             * @description Tools that the agent gets beside its own, such as those of `--dir` or of a caller of /v1. They never run.
             * @default []
             */
            extra_tools?: components["schemas"]["ToolSchema"][];
            /**
             * Date
             * @description The date that the model is told, and that a workflow reads. Unset, today's.
             */
            date?: string | null;
            /**
             * Judge
             * @description The model that judges the rubric. Unset, the config's `default_model`, or else the agent's.
             */
            judge?: string | null;
            /**
             * Repeat
             * @description How often it is run.
             * @default 1
             */
            repeat?: number;
            /**
             * Min Pass Rate
             * @description The share of its runs that must pass.
             * @default 1
             */
            min_pass_rate?: number;
            /**
             * Name
             * @description It names the case in reports and baselines.
             */
            name: string;
            /**
             * Message
             * @description Text, a list of parts, or an object for a workflow.
             */
            message: unknown;
            /**
             * History
             * @description The turns before it.
             * @default []
             */
            history?: components["schemas"]["HistoryTurn"][];
            /**
             * State
             * @description The keys of the session's state that earlier turns have changed.
             * @default {}
             */
            state?: {
                [key: string]: unknown;
            };
            /**
             * Handoffs
             * @description The agents that earlier turns have handed the conversation to, in order.
             * @default []
             */
            handoffs?: string[];
            /**
             * @description What must hold of each run.
             * @default {
             *       "status": "done",
             *       "contains": [],
             *       "not_contains": [],
             *       "calls": [],
             *       "not_calls": [],
             *       "rubric": []
             *     }
             */
            expect?: components["schemas"]["Expect"];
        };
        /**
         * ClientToolSpec
         * @description A tool that the caller runs: each call waits until a client claims it and submits the result.
         */
        ClientToolSpec: {
            /** Name */
            name: string;
            /**
             * Description
             * @default
             */
            description?: string;
            /**
             * Parameters
             * @description A JSON Schema.
             */
            parameters?: {
                [key: string]: unknown;
            } | null;
            /**
             * Approval
             * @default false
             */
            approval?: boolean;
            /**
             * Idempotent
             * @default false
             */
            idempotent?: boolean;
            /**
             * Writes
             * @description Unset, it is taken to write, unless it is `idempotent` and needs no `approval`.
             */
            writes?: boolean | null;
            /**
             * Open World
             * @default false
             */
            open_world?: boolean;
            /** Timeout */
            timeout?: number | null;
        };
        /** Compaction */
        Compaction: {
            /**
             * Focus
             * @description What the summary must keep.
             * @default
             */
            focus?: string;
        };
        /** CredentialValues */
        CredentialValues: {
            /**
             * Values
             * @description For a provider, `api_key`. For a toolset, `token` or the other keys that it takes.
             */
            values: {
                [key: string]: string;
            };
        };
        /** EditedMessage */
        EditedMessage: {
            /** Task Id */
            task_id?: string | null;
            /** Content */
            content: string | (components["schemas"]["TextPart"] | components["schemas"]["ImagePart"] | components["schemas"]["OpenAiImagePart"] | components["schemas"]["FilePart"])[];
        };
        /**
         * Expect
         * @description What must hold of a run. Each field that is set is one check.
         */
        Expect: {
            /**
             * Status
             * @description How the task ends.
             * @default done
             * @enum {string}
             */
            status?: "done" | "stopped" | "failed";
            /**
             * Equals
             * @description The whole answer, apart from white space at its ends.
             */
            equals?: string | null;
            /**
             * Contains
             * @description Texts that the answer has, in any letter case.
             * @default []
             */
            contains?: string[];
            /**
             * Not Contains
             * @description Texts that it doesn't have.
             * @default []
             */
            not_contains?: string[];
            /**
             * Matches
             * @description A regular expression that is found in it.
             */
            matches?: string | null;
            /**
             * Output
             * @description The structured output. An object needs only the keys that are given.
             */
            output?: unknown;
            /**
             * Output Schema
             * @description A JSON Schema that the output fits.
             */
            output_schema?: {
                [key: string]: unknown;
            } | null;
            /**
             * Calls
             * @description Calls that are made in this order. Others may come between them.
             * @default []
             */
            calls?: components["schemas"]["ExpectedCall"][];
            /**
             * Only Calls
             * @description All the calls that are made, in order.
             */
            only_calls?: components["schemas"]["ExpectedCall"][] | null;
            /**
             * Not Calls
             * @description Calls that are never made.
             * @default []
             */
            not_calls?: components["schemas"]["ExpectedCall"][];
            /**
             * Handed To
             * @description The agent that has the conversation at the end.
             */
            handed_to?: string | null;
            /**
             * Max Calls
             * @description The most calls, those of sub-agents included.
             */
            max_calls?: number | null;
            /**
             * Max Tokens
             * @description The most tokens, in and out.
             */
            max_tokens?: number | null;
            /**
             * Max Cost
             * @description The most dollars. It needs the model's price.
             */
            max_cost?: number | null;
            /**
             * Rubric
             * @description Statements about the run, each of which a model judges to be true or false.
             * @default []
             */
            rubric?: string[];
        };
        /**
         * ExpectedCall
         * @description A call to look for. A tool's name alone stands for one with any arguments.
         */
        ExpectedCall: {
            /**
             * Name
             * @description The tool's name, or a `*` pattern.
             */
            name: string;
            /**
             * Arguments
             * @description The call's arguments must include these.
             * @default {}
             */
            arguments?: {
                [key: string]: unknown;
            };
        };
        /** FilePart */
        FilePart: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            type: "file";
            /**
             * Id
             * @description Of an upload.
             */
            id: string;
        };
        /** FileSelection */
        FileSelection: {
            /**
             * Repository
             * @description `owner/name`, or its address.
             */
            repository: string;
            /**
             * Ref
             * @description A branch, tag or commit. By default the default branch.
             */
            ref?: string | null;
            /**
             * Paths
             * @description Files and folders. An empty one is the whole repository.
             */
            paths: string[];
            /**
             * Exclude
             * @description What to leave out of the folders, written as in `.gitignore`.
             * @default []
             */
            exclude?: string[];
        };
        /** GroupRule */
        GroupRule: {
            /** Group */
            group: string;
            /**
             * Role
             * @default member
             * @enum {string}
             */
            role?: "admin" | "member" | "viewer";
            /**
             * Tools
             * @default []
             */
            tools?: string[];
        };
        /**
         * HistoryTurn
         * @description A turn before the case's message.
         */
        HistoryTurn: {
            /**
             * Role
             * @description The content of `system` is added to the agent's instructions, as on /v1.
             * @enum {string}
             */
            role: "user" | "assistant" | "system";
            /**
             * Content
             * @default
             */
            content?: string;
            /**
             * Calls
             * @description For the assistant, the calls that it made before it answered, each with its result.
             * @default []
             */
            calls?: components["schemas"]["ToolAnswer"][];
        };
        /** ImageAddress */
        ImageAddress: {
            /** Url */
            url: string;
            /** Detail */
            detail?: string | null;
        };
        /** ImagePart */
        ImagePart: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            type: "image";
            /**
             * Url
             * @description A data URL, or a web address that the model's provider can reach.
             */
            url: string;
        };
        /** IncidentChanges */
        IncidentChanges: {
            /**
             * Expected
             * @description Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved.
             * @default {}
             */
            expected?: {
                [key: string]: unknown;
            };
            /**
             * Title
             * @default Incident
             */
            title?: string;
            /**
             * Description
             * @default
             */
            description?: string;
            /**
             * Severity
             * @default warning
             * @enum {string}
             */
            severity?: "critical" | "high" | "warning" | "info";
            /**
             * Priority
             * @default P4
             * @enum {string}
             */
            priority?: "P1" | "P2" | "P3" | "P4" | "P5";
            /**
             * Summary
             * @default
             */
            summary?: string;
            /**
             * Impact Assessment
             * @default
             */
            impact_assessment?: string;
            /**
             * Actions Taken
             * @default
             */
            actions_taken?: string;
            /**
             * Root Cause
             * @default
             */
            root_cause?: string;
            /**
             * Resolution
             * @default
             */
            resolution?: string;
            /**
             * Post Mortem
             * @default
             */
            post_mortem?: string;
        };
        /** IncidentMove */
        IncidentMove: {
            /**
             * Status
             * @enum {string}
             */
            status: "triaging" | "active" | "mitigated" | "resolved" | "closed" | "cancelled";
            /**
             * Reason
             * @default
             */
            reason?: string;
        };
        /** InvestigationAction */
        InvestigationAction: {
            /**
             * Action
             * @description `pause` and `requeue` are for one that an agent has, and `resume` for one that is paused or has ended.
             * @enum {string}
             */
            action: "pause" | "resume" | "requeue" | "cancel" | "assign" | "silence" | "unsilence";
            /**
             * Reason
             * @default
             */
            reason?: string;
            /**
             * Agent Id
             * @description For `assign`.
             */
            agent_id?: string | null;
            /**
             * Hours
             * @description How long `silence` lasts. It silences each of the investigation's firing alerts.
             * @default 24
             */
            hours?: number;
        };
        /** KnowledgeChanges */
        KnowledgeChanges: {
            /**
             * Description
             * @description What is in it. The model reads this to know when to search.
             */
            description?: string | null;
            /**
             * Sources
             * @description Web addresses, and entries with a `toolkit`. Only the operator's files can name a folder.
             */
            sources?: (string | {
                [key: string]: unknown;
            })[] | null;
            /**
             * Embedding Model
             * @description Null is the server's, and `none` searches by keywords alone.
             */
            embedding_model?: string | null;
            /** Reranker Model */
            reranker_model?: string | null;
            /** Language */
            language?: string | null;
            /** Sync Every */
            sync_every?: string | null;
            /**
             * Is Private
             * @description Only its owner can search it. An admin's that is not private is granted like any toolset.
             * @default true
             */
            is_private?: boolean;
        };
        /** LinkCode */
        LinkCode: {
            /** Code */
            code: string;
            /**
             * Password
             * @description Replaces the user's, and signs their other browsers out.
             */
            password?: string | null;
        };
        /** ManualRun */
        ManualRun: {
            /**
             * Body
             * @description For a webhook's templates, in place of a delivery's.
             */
            body?: unknown;
            /**
             * Event
             * @default
             */
            event?: string;
        };
        /** ModelOptions */
        ModelOptions: {
            /** Api */
            api?: ("responses" | "chat" | "messages") | null;
            /** Context Window */
            context_window?: number | null;
            /** Max Tokens */
            max_tokens?: number | null;
            /**
             * Images
             * @default true
             */
            images?: boolean;
        };
        /** NewAgentToken */
        NewAgentToken: {
            /** Name */
            name: string;
            /**
             * Agent Type
             * @default hermes
             * @enum {string}
             */
            agent_type?: "alga" | "hermes" | "openclaw" | "other";
            /**
             * Capabilities
             * @default [
             *       "investigate"
             *     ]
             */
            capabilities?: ("investigate" | "command" | "communicate")[];
            /**
             * Scope
             * @description With `labels`, it takes only alerts that match all its selectors, and is preferred for those.
             * @default all
             * @enum {string}
             */
            scope?: "all" | "labels";
            /**
             * Label Selectors
             * @default []
             */
            label_selectors?: components["schemas"]["Selector"][];
            /** Expires At */
            expires_at?: string | null;
            /**
             * Enabled
             * @default true
             */
            enabled?: boolean;
        };
        /** NewCase */
        NewCase: {
            /**
             * Name
             * @description By default, the start of its message.
             */
            name?: string | null;
            /** @description By default, the note of its feedback as a rubric. A turn that isn't rated bad must keep its calls and answer. */
            expect?: components["schemas"]["Expect"] | null;
        };
        /** NewChannel */
        NewChannel: {
            /** Url */
            url: string;
            /** Format */
            format?: ("slack" | "json") | null;
            /**
             * Headers
             * @default {}
             */
            headers?: {
                [key: string]: string;
            };
            /** Secret */
            secret?: string | null;
            /**
             * Name
             * @default
             */
            name?: string;
            /**
             * Events
             * @default [
             *       "approval",
             *       "question",
             *       "expiring",
             *       "expired",
             *       "unknown",
             *       "failed",
             *       "finished",
             *       "paused"
             *     ]
             */
            events?: ("approval" | "question" | "expiring" | "expired" | "unknown" | "failed" | "finished" | "paused")[];
            /**
             * Details
             * @default false
             */
            details?: boolean;
            /**
             * Unattended Only
             * @default false
             */
            unattended_only?: boolean;
            /**
             * Group
             * @default true
             */
            group?: boolean;
        };
        /** NewChatPost */
        NewChatPost: {
            /** Text */
            text: string;
            /**
             * Mentions
             * @description Each is `agent:` and an id. Without any, they are taken from `[@Name](agent:ID)` in the text.
             * @default []
             */
            mentions?: string[];
            /** Reply To */
            reply_to?: string | null;
        };
        /** NewFeedback */
        NewFeedback: {
            /**
             * Rating
             * @enum {string}
             */
            rating: "good" | "bad";
            /**
             * Note
             * @description Up to 4,000 characters.
             * @default
             */
            note?: string;
        };
        /** NewIncident */
        NewIncident: {
            /** Title */
            title: string;
            /**
             * Description
             * @default
             */
            description?: string;
            /**
             * Status
             * @default detected
             * @enum {string}
             */
            status?: "detected" | "active";
            /**
             * Severity
             * @default warning
             * @enum {string}
             */
            severity?: "critical" | "high" | "warning" | "info";
            /**
             * Priority
             * @description By default it follows from the severity.
             */
            priority?: ("P1" | "P2" | "P3" | "P4" | "P5") | null;
            /** Service */
            service?: string | null;
        };
        /** NewIncidentTask */
        NewIncidentTask: {
            /** Goal */
            goal: string;
            /**
             * Kind
             * @default investigate
             * @enum {string}
             */
            kind?: "investigate" | "communicate" | "verify" | "mitigate";
            /**
             * Assignee Role
             * @default responder
             * @enum {string}
             */
            assignee_role?: "responder" | "communicator" | "commander";
            /** Preferred Agent Id */
            preferred_agent_id?: string | null;
        };
        /** NewKnowledge */
        NewKnowledge: {
            /**
             * Description
             * @description What is in it. The model reads this to know when to search.
             */
            description?: string | null;
            /**
             * Sources
             * @description Web addresses, and entries with a `toolkit`. Only the operator's files can name a folder.
             */
            sources?: (string | {
                [key: string]: unknown;
            })[] | null;
            /**
             * Embedding Model
             * @description Null is the server's, and `none` searches by keywords alone.
             */
            embedding_model?: string | null;
            /** Reranker Model */
            reranker_model?: string | null;
            /** Language */
            language?: string | null;
            /** Sync Every */
            sync_every?: string | null;
            /**
             * Is Private
             * @description Only its owner can search it. An admin's that is not private is granted like any toolset.
             * @default true
             */
            is_private?: boolean;
            /**
             * Name
             * @description Agents list it in their `tools` by this name.
             */
            name: string;
        };
        /** NewMessage */
        NewMessage: {
            /** Content */
            content: string | (components["schemas"]["TextPart"] | components["schemas"]["ImagePart"] | components["schemas"]["OpenAiImagePart"] | components["schemas"]["FilePart"])[];
            /**
             * If Busy
             * @description During another task: run afterwards, join that task, answer 409, or run now.
             * @default queue
             * @enum {string}
             */
            if_busy?: "queue" | "steer" | "reject" | "parallel";
        };
        /** NewNote */
        NewNote: {
            /**
             * Text
             * @description Up to 500 characters. It is stored on one line.
             */
            text: string;
            /**
             * End User
             * @description Whom it is about, if not the caller.
             */
            end_user?: string | null;
        };
        /**
         * NewPrice
         * @description US dollars for a million tokens. Cached tokens cost as much as `input` unless set.
         */
        NewPrice: {
            /** Input */
            input: number;
            /** Output */
            output: number;
            /** Cache Read */
            cache_read?: number | null;
            /** Cache Write */
            cache_write?: number | null;
            /** Model */
            model: string;
        };
        /** NewSession */
        NewSession: {
            /**
             * Agent
             * @description A name or a definition.
             */
            agent?: string | components["schemas"]["AgentSpec"] | null;
            /**
             * Version
             * @description Of a named agent. Without it, each task gets the latest.
             */
            version?: number | null;
            /** @description Fields of the agent to replace in this session, such as `model`, `temperature` or `tools`. */
            changes?: components["schemas"]["AgentSpec"] | null;
            /** Title */
            title?: string | null;
            /**
             * Memory
             * @description Whose notes it has: true for the caller's, false for none, or an end user's name. By default, a person's own.
             */
            memory?: boolean | string | null;
        };
        /** NewShares */
        NewShares: {
            /**
             * Users
             * @description `*` is everyone.
             */
            users: string[];
        };
        /** NewStatusUpdate */
        NewStatusUpdate: {
            /** Message */
            message: string;
            /**
             * Status Level
             * @default investigating
             * @enum {string}
             */
            status_level?: "investigating" | "identified" | "mitigated" | "monitoring" | "resolved";
            /**
             * Internal
             * @description An internal one goes into no notice and no draft of the post-mortem.
             * @default false
             */
            internal?: boolean;
        };
        /** NewToolkit */
        NewToolkit: {
            /** Name */
            name: string;
            /** @description `***` stands for the secret that is saved under this name, if the address is the same. */
            toolkit: components["schemas"]["ToolsetSpec"];
            /**
             * Agent
             * @description Take those secrets from this agent's own toolkit of that name instead.
             */
            agent?: string | null;
            /**
             * Test
             * @description Test its connection first, and save nothing if that fails.
             * @default true
             */
            test?: boolean;
        };
        /** NewTrigger */
        NewTrigger: {
            /**
             * Name
             * @default
             */
            name?: string;
            /** Schedule */
            schedule?: string | null;
            /** Every */
            every?: string | null;
            /** At */
            at?: string | null;
            /**
             * Timezone
             * @default UTC
             */
            timezone?: string;
            /** Webhook */
            webhook?: string | null;
            /** Secret */
            secret?: string | null;
            /** Filter */
            filter?: string | null;
            /** Message */
            message?: string | {
                [key: string]: unknown;
            } | null;
            /** Session */
            session?: string | null;
            /** User */
            user?: string | null;
            /**
             * Shared With
             * @default []
             */
            shared_with?: string[];
            budget?: components["schemas"]["RunBudget"] | null;
            /** Cautious */
            cautious?: boolean | null;
            /** Overlap */
            overlap?: boolean | null;
            /**
             * Missed
             * @default once
             * @enum {string}
             */
            missed?: "once" | "skip" | "all";
            /**
             * Pause After
             * @default 5
             */
            pause_after?: number;
            /**
             * Per Minute
             * @default 600
             */
            per_minute?: number;
            /** Agent */
            agent: string;
        };
        /** NewUser */
        NewUser: {
            /**
             * Role
             * @default member
             * @enum {string}
             */
            role?: "admin" | "member" | "viewer";
            /** Password */
            password?: string | null;
            /**
             * Tools
             * @description The toolsets and tools that a member's own agents may use, as names or `*` patterns.
             * @default []
             */
            tools?: string[];
            /**
             * Monthly Cap
             * @description In US dollars.
             */
            monthly_cap?: number | null;
            /**
             * Disabled
             * @default false
             */
            disabled?: boolean;
            /**
             * Groups
             * @description Agents can be shared with these. A company account brings its own.
             * @default []
             */
            groups?: string[];
            /** Name */
            name: string;
            /**
             * Is Service
             * @description A service account is for triggers and programs. It can have tokens, but nobody can sign in as it.
             * @default false
             */
            is_service?: boolean;
        };
        /** NewWebhookToken */
        NewWebhookToken: {
            /** Name */
            name: string;
        };
        /** NoteChanges */
        NoteChanges: {
            /**
             * Expected
             * @description Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved.
             * @default {}
             */
            expected?: {
                [key: string]: unknown;
            };
            /**
             * Kind
             * @default runbook
             * @enum {string}
             */
            kind?: "runbook" | "known_issue" | "service_owner" | "fact";
            /**
             * Title
             * @default Note
             */
            title?: string;
            /**
             * Body Markdown
             * @default Text
             */
            body_markdown?: string;
            /**
             * Tags
             * @default []
             */
            tags?: string[];
            /**
             * Selectors
             * @default []
             */
            selectors?: components["schemas"]["Selector"][];
            /** Expires At */
            expires_at?: string | null;
        };
        /** NoteDraft */
        NoteDraft: {
            /**
             * Kind
             * @enum {string}
             */
            kind: "runbook" | "known_issue" | "service_owner" | "fact";
            /** Title */
            title: string;
            /** Body Markdown */
            body_markdown: string;
            /**
             * Tags
             * @default []
             */
            tags?: string[];
            /**
             * Selectors
             * @description An agent that gets an alert with these labels is told of the note.
             * @default []
             */
            selectors?: components["schemas"]["Selector"][];
            /** Expires At */
            expires_at?: string | null;
        };
        /** NoteText */
        NoteText: {
            /**
             * Text
             * @description Up to 500 characters. It is stored on one line.
             */
            text: string;
        };
        /** OidcSettings */
        OidcSettings: {
            /** Issuer */
            issuer: string;
            /** Client Id */
            client_id: string;
            /** Client Secret */
            client_secret?: string | null;
            /**
             * Label
             * @default company account
             */
            label?: string;
            /**
             * Scopes
             * @default []
             */
            scopes?: string[];
            /**
             * Groups Claim
             * @default groups
             */
            groups_claim?: string;
        };
        /** OpenAiImagePart */
        OpenAiImagePart: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            type: "image_url";
            image_url: components["schemas"]["ImageAddress"];
        };
        /** PasswordChange */
        PasswordChange: {
            /** Password */
            password: string;
            /**
             * Current Password
             * @description Needed if there is one.
             */
            current_password?: string | null;
        };
        /** PipelineText */
        PipelineText: {
            /**
             * Pipeline
             * @description The graph, as YAML.
             */
            pipeline: string;
        };
        /** PreviewRequest */
        PreviewRequest: {
            /**
             * Arguments
             * @description Preview the call with these instead.
             */
            arguments?: {
                [key: string]: unknown;
            } | null;
            /**
             * Text
             * @description From a client that has the tool itself: the preview that it shows, so that an approval is bound to it.
             */
            text?: string | null;
        };
        /** Promotion */
        Promotion: {
            /** Title */
            title?: string | null;
            /** Severity */
            severity?: ("critical" | "high" | "warning" | "info") | null;
            /** Priority */
            priority?: ("P1" | "P2" | "P3" | "P4" | "P5") | null;
        };
        /** ProviderSpec */
        ProviderSpec: {
            /**
             * Type
             * @default openai
             * @enum {string}
             */
            type?: "openai" | "anthropic";
            /**
             * Api
             * @description The protocol. Unset, it follows from `type` and the address.
             */
            api?: ("responses" | "chat" | "messages") | null;
            /** Api Base */
            api_base: string;
            /** Api Key */
            api_key?: string | null;
            /**
             * Headers
             * @default {}
             */
            headers?: {
                [key: string]: string;
            };
            /**
             * Model Ids
             * @default []
             */
            model_ids?: string[];
            /**
             * Models
             * @default {}
             */
            models?: {
                [key: string]: components["schemas"]["ModelOptions"];
            };
        };
        /** ProviderToTry */
        ProviderToTry: {
            /** Name */
            name: string;
            /** @description `***` stands for the secret that is saved under this name. */
            provider: components["schemas"]["ProviderSpec"];
            /**
             * Model
             * @description Send it a short message, which also proves the key: some vendors show their list to anyone.
             */
            model?: string | null;
        };
        /** ProxyChange */
        ProxyChange: {
            /** Addresses */
            addresses: string[];
            /**
             * User Header
             * @default X-Forwarded-User
             */
            user_header?: string;
            /** Groups Header */
            groups_header?: string | null;
            /** Secret */
            secret?: string | null;
            /** Sign Out Url */
            sign_out_url?: string | null;
            /**
             * Adopts Users
             * @default false
             */
            adopts_users?: boolean;
        };
        /** ReplayRequest */
        ReplayRequest: {
            /**
             * Agent
             * @description A name or a definition.
             */
            agent?: string | components["schemas"]["AgentSpec"] | null;
            /**
             * Version
             * @description Of a named agent. Without it, each task gets the latest.
             */
            version?: number | null;
            /** @description Fields of the agent to replace in this session, such as `model`, `temperature` or `tools`. */
            changes?: components["schemas"]["AgentSpec"] | null;
            /** @description A whole definition to try as the next version of the saved `agent`. `***` keeps a stored secret. */
            draft?: components["schemas"]["AgentSpec"] | null;
            /**
             * Max Cost
             * @description The run fails once it has spent this many dollars.
             */
            max_cost?: number | null;
        };
        /**
         * RoleHolder
         * @description A user's name or an agent's id.
         */
        RoleHolder: {
            /** User */
            user?: string | null;
            /** Agent Id */
            agent_id?: string | null;
            /**
             * Scope Description
             * @default
             */
            scope_description?: string;
        };
        /** RunBudget */
        RunBudget: {
            /** Tokens */
            tokens?: number | null;
            /** Dollars */
            dollars?: number | null;
            /** Seconds */
            seconds?: number | null;
        };
        /** SampleAlert */
        SampleAlert: {
            /**
             * Labels
             * @description These replace or join `alertname: TestAlert` and `severity: warning`, so that selectors can be tried.
             * @default {}
             */
            labels?: {
                [key: string]: string;
            };
            /** Summary */
            summary?: string | null;
        };
        /**
         * Selector
         * @description A condition on one of an alert's labels.
         */
        Selector: {
            /** Field */
            field: string;
            /**
             * Operator
             * @default exact
             * @enum {string}
             */
            operator?: "exact" | "contains" | "prefix" | "suffix" | "wildcard" | "regex" | "exists" | "not_exists";
            /**
             * Value
             * @default
             */
            value?: string;
        };
        /** SessionFields */
        SessionFields: {
            /**
             * Agent
             * @description A name or a definition.
             */
            agent?: string | components["schemas"]["AgentSpec"] | null;
            /**
             * Version
             * @description Of a named agent. Without it, each task gets the latest.
             */
            version?: number | null;
            /** @description Fields of the agent to replace in this session, such as `model`, `temperature` or `tools`. */
            changes?: components["schemas"]["AgentSpec"] | null;
            /** Title */
            title?: string | null;
        };
        /** SettingsChanges */
        SettingsChanges: {
            /**
             * Expected
             * @description Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved.
             * @default {}
             */
            expected?: {
                [key: string]: unknown;
            };
            /**
             * Allowed Urls
             * @description Private addresses that definitions may name, besides those of `server.allowed_urls`.
             */
            allowed_urls?: string[] | null;
            /**
             * Providers
             * @description For everyone, after those of the config. `***` keeps a stored secret.
             */
            providers?: {
                [key: string]: components["schemas"]["ProviderSpec"];
            } | null;
            /**
             * Default Model
             * @description For agents that name none, unless the config has a `default_model`. It must exist. Null takes it back.
             */
            default_model?: string | null;
            /**
             * Demo
             * @description Offer the scripted demo as the provider `demo`.
             * @default false
             */
            demo?: boolean;
            /**
             * Local Model
             * @description Null stops offering it. /api/local-models chooses one.
             */
            local_model?: null;
            /**
             * Public Url
             * @description The address that people use. The server answers to its host, and links start with it. Null takes it back.
             */
            public_url?: string | null;
        };
        /** SignIn */
        SignIn: {
            /** Name */
            name: string;
            /** Password */
            password: string;
        };
        /**
         * SignInChanges
         * @description The keys of the config's `sign_in`. `***` keeps a stored secret.
         */
        SignInChanges: {
            /**
             * Expected
             * @description Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved.
             * @default {}
             */
            expected?: {
                [key: string]: unknown;
            };
            oidc?: components["schemas"]["OidcSettings"] | null;
            proxy?: components["schemas"]["ProxyChange"] | null;
            /**
             * Allowed Domains
             * @default []
             */
            allowed_domains?: string[];
            /**
             * Groups
             * @default []
             */
            groups?: components["schemas"]["GroupRule"][];
            /** Default Role */
            default_role?: ("admin" | "member" | "viewer") | null;
            /** Monthly Cap */
            monthly_cap?: number | null;
            /**
             * Recheck Minutes
             * @default 15
             */
            recheck_minutes?: number;
            /**
             * Unconfirmed Hours
             * @default 24
             */
            unconfirmed_hours?: number;
        };
        /** SignInStart */
        SignInStart: {
            /**
             * Page
             * @description Where in the web UI to go afterwards, such as `approvals`.
             * @default
             */
            page?: string;
        };
        /** SpeechRequest */
        SpeechRequest: {
            /** Text */
            text: string;
            /** Voice */
            voice?: string | null;
        };
        /** SyncRequest */
        SyncRequest: {
            /**
             * Prune
             * @description Believe a source that lists nothing, and remove its documents.
             * @default false
             */
            prune?: boolean;
        };
        /** TaskChoice */
        TaskChoice: {
            /** Task Id */
            task_id?: string | null;
        };
        /** TextPart */
        TextPart: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            type: "text";
            /** Text */
            text: string;
        };
        /** TimelineNote */
        TimelineNote: {
            /** Message */
            message: string;
        };
        /** TokenRequest */
        TokenRequest: {
            /**
             * Name
             * @description What it is for.
             */
            name: string;
            /**
             * Scopes
             * @description By default, all that the caller and the user have.
             */
            scopes?: ("read" | "run" | "approve" | "agents" | "account" | "admin")[] | null;
            /**
             * Days
             * @description Until it expires. By default it doesn't.
             */
            days?: number | null;
            /**
             * User
             * @description An admin may make one for someone else.
             */
            user?: string | null;
        };
        /**
         * ToolAnswer
         * @description What a tool answers in a case, in place of running.
         */
        ToolAnswer: {
            /**
             * Name
             * @description The tool's name, or a `*` pattern.
             */
            name: string;
            /**
             * Arguments
             * @description It answers only the calls whose arguments include these.
             * @default {}
             */
            arguments?: {
                [key: string]: unknown;
            };
            /**
             * Result
             * @description Text, or any JSON.
             */
            result?: unknown;
            /**
             * Error
             * @description Fail with this text instead.
             */
            error?: string | null;
            /**
             * State
             * @description The keys of the session's state that the call changes.
             * @default {}
             */
            state?: {
                [key: string]: unknown;
            };
            /**
             * Passages
             * @description The passages in its result that an answer may cite, each with the fields of a `Citation`.
             * @default []
             */
            passages?: {
                [key: string]: unknown;
            }[];
        };
        /** ToolRun */
        ToolRun: {
            /**
             * Tool
             * @description As a model would call it, such as `bugs__list_projects`.
             */
            tool: string;
            /**
             * Arguments
             * @default {}
             */
            arguments?: {
                [key: string]: unknown;
            };
            /**
             * Agent
             * @description One that has the tool, and whose approval rules then hold. Not needed for a tool of the server's own.
             */
            agent?: string | components["schemas"]["AgentSpec"] | null;
        };
        /**
         * ToolSchema
         * @description A tool, as the model is told of it.
         */
        ToolSchema: {
            /** Name */
            name: string;
            /**
             * Description
             * @default
             */
            description?: string;
            /**
             * Parameters
             * @default {
             *       "type": "object",
             *       "properties": {}
             *     }
             */
            parameters?: {
                [key: string]: unknown;
            };
        };
        /** ToolkitChange */
        ToolkitChange: {
            /** @description All its settings. `***` keeps a stored secret, if the address is the same. */
            toolkit: components["schemas"]["ToolsetSpec"];
            /**
             * Base Version
             * @description The version that you read. If there is a later one, the answer is 409 and nothing is saved.
             */
            base_version?: number | null;
            /**
             * Test
             * @description Test its connection first, and save nothing if that fails.
             * @default true
             */
            test?: boolean;
        };
        /** ToolkitCheck */
        ToolkitCheck: {
            /** Settings */
            settings: {
                [key: string]: unknown;
            };
        };
        /** ToolkitToTry */
        ToolkitToTry: {
            /** Name */
            name: string;
            /** @description `***` stands for the secret that is saved under this name, if the address is the same. */
            toolkit: components["schemas"]["ToolsetSpec"];
            /**
             * Agent
             * @description Take those secrets from this agent's own toolkit of that name instead.
             */
            agent?: string | null;
        };
        /**
         * ToolsetSpec
         * @description Tools that the server runs: those of an API's description, a remote MCP server or a toolkit.
         */
        ToolsetSpec: {
            /**
             * Type
             * @description `openapi`, `openrpc`, `opentool`, `mcp`, or one of /api/toolkits.
             */
            type: string;
            /**
             * Settings
             * @description A toolkit's, apart from its secrets.
             * @default {}
             */
            settings?: {
                [key: string]: unknown;
            };
            /**
             * Secrets
             * @description A toolkit's settings that are `writeOnly`. Its `custom_headers` go in `headers`.
             * @default {}
             */
            secrets?: {
                [key: string]: string;
            };
            /**
             * Spec
             * @description The description, as text, as an object or by its URL. Not for `mcp`.
             */
            spec?: string | {
                [key: string]: unknown;
            } | null;
            /**
             * Url
             * @description The MCP server, or the API's base URL.
             */
            url?: string | null;
            /**
             * Headers
             * @default {}
             */
            headers?: {
                [key: string]: string;
            };
            /**
             * Api Key
             * @description Sent where the description's security scheme says. Not for `mcp`.
             */
            api_key?: string | null;
            /**
             * Fixed Arguments
             * @description Values for a description's parameters, which the model is not shown. Text is kept as a secret.
             * @default {}
             */
            fixed_arguments?: {
                [key: string]: string | boolean | number;
            };
            /**
             * Ask For
             * @description A description's parameters that are never taken for the credential.
             * @default []
             */
            ask_for?: string[];
            /**
             * Check Tool
             * @description A description's operation that only reads and needs no arguments. Testing the connection calls it.
             */
            check_tool?: string | null;
            /**
             * Selected Tools
             * @default []
             */
            selected_tools?: string[];
            /**
             * Excluded Tools
             * @default []
             */
            excluded_tools?: string[];
            /**
             * Approval
             * @description For all its tools. By default, reads run and the rest ask.
             */
            approval?: ("allow" | "ask") | null;
            /** Timeout */
            timeout?: number | null;
        };
        /** TriggerBody */
        TriggerBody: {
            /**
             * Name
             * @default
             */
            name?: string;
            /** Schedule */
            schedule?: string | null;
            /** Every */
            every?: string | null;
            /** At */
            at?: string | null;
            /**
             * Timezone
             * @default UTC
             */
            timezone?: string;
            /** Webhook */
            webhook?: string | null;
            /** Secret */
            secret?: string | null;
            /** Filter */
            filter?: string | null;
            /** Message */
            message?: string | {
                [key: string]: unknown;
            } | null;
            /** Session */
            session?: string | null;
            /** User */
            user?: string | null;
            /**
             * Shared With
             * @default []
             */
            shared_with?: string[];
            budget?: components["schemas"]["RunBudget"] | null;
            /** Cautious */
            cautious?: boolean | null;
            /** Overlap */
            overlap?: boolean | null;
            /**
             * Missed
             * @default once
             * @enum {string}
             */
            missed?: "once" | "skip" | "all";
            /**
             * Pause After
             * @default 5
             */
            pause_after?: number;
            /**
             * Per Minute
             * @default 600
             */
            per_minute?: number;
        };
        /**
         * TriggerSettings
         * @description A schedule or a webhook. It has exactly one of `schedule`, `every`, `at` and `webhook`.
         */
        TriggerSettings: {
            /**
             * Name
             * @default
             */
            name?: string;
            /** Schedule */
            schedule?: string | null;
            /** Every */
            every?: string | null;
            /** At */
            at?: string | null;
            /**
             * Timezone
             * @default UTC
             */
            timezone?: string;
            /** Webhook */
            webhook?: string | null;
            /** Secret */
            secret?: string | null;
            /** Filter */
            filter?: string | null;
            /** Message */
            message?: string | {
                [key: string]: unknown;
            } | null;
            /** Session */
            session?: string | null;
            /** User */
            user?: string | null;
            /**
             * Shared With
             * @default []
             */
            shared_with?: string[];
            budget?: components["schemas"]["RunBudget"] | null;
            /** Cautious */
            cautious?: boolean | null;
            /** Overlap */
            overlap?: boolean | null;
            /**
             * Missed
             * @default once
             * @enum {string}
             */
            missed?: "once" | "skip" | "all";
            /**
             * Pause After
             * @default 5
             */
            pause_after?: number;
            /**
             * Per Minute
             * @default 600
             */
            per_minute?: number;
        };
        /** TypingState */
        TypingState: {
            /**
             * Active
             * @default true
             */
            active?: boolean;
        };
        /** UserChanges */
        UserChanges: {
            /**
             * Expected
             * @description Fields as you last read them. If someone has changed one since, the answer is 409 and nothing is saved.
             * @default {}
             */
            expected?: {
                [key: string]: unknown;
            };
            /**
             * Role
             * @default member
             * @enum {string}
             */
            role?: "admin" | "member" | "viewer";
            /** Password */
            password?: string | null;
            /**
             * Tools
             * @description The toolsets and tools that a member's own agents may use, as names or `*` patterns.
             * @default []
             */
            tools?: string[];
            /**
             * Monthly Cap
             * @description In US dollars.
             */
            monthly_cap?: number | null;
            /**
             * Disabled
             * @default false
             */
            disabled?: boolean;
            /**
             * Groups
             * @description Agents can be shared with these. A company account brings its own.
             * @default []
             */
            groups?: string[];
            /**
             * Follows Groups
             * @description For a company account: its groups decide the role again. Giving a `role` ends that.
             * @default false
             */
            follows_groups?: boolean;
            /**
             * Company
             * @description Null disconnects their company account, so that they can have a password.
             */
            company?: null;
        };
        /** Version */
        Version: {
            /** Task Id */
            task_id: string;
        };
        /**
         * ProblemDetails
         * @description The body of an error, as RFC 9457 defines it.
         */
        ProblemDetails: {
            type: string;
            title: string;
            status: number;
            detail: string;
            code: string;
            errors: components["schemas"]["FieldProblem"][];
        };
        /** FieldProblem */
        FieldProblem: {
            field: string;
            detail: string;
        };
        /**
         * TaskQueued
         * @description A message arrived during another task. `task.started` and `user.message` follow in its turn.
         */
        TaskQueued: {
            /** @enum {unknown} */
            type: "task.queued";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            agent: string;
            follows: string | null;
            definition: components["schemas"]["Definition"];
            tools: components["schemas"]["ToolSpec"][];
            /** @default [] */
            notes: string[];
            /** @default [] */
            late_toolsets: string[];
            /** @default null */
            origin: string | null;
            /** @default null */
            setup: string | null;
            /** @default null */
            date: string | null;
            /** @default null */
            today: string | null;
            content: string | {
                [key: string]: string;
            }[];
        };
        /** Definition */
        Definition: {
            name: string;
            /** @default null */
            model?: string | null;
            /** @default  */
            instructions?: string;
            /** @default true */
            knows_date?: boolean;
            /** @default  */
            description?: string;
            /** @default  */
            welcome_message?: string;
            /** @default [] */
            conversation_starters?: string[];
            /** @default [] */
            tools?: string[];
            /** @default null */
            lazy_tools_mode?: boolean | null;
            /** @default [] */
            agents?: string[];
            /** @default null */
            agents_tool?: string | null;
            /** @default [] */
            handoffs?: string[];
            /** @default false */
            remembers?: boolean;
            /** @default null */
            skills?: string[] | null;
            /** @default [] */
            hooks?: string[];
            /** @default null */
            state?: Record<string, unknown> | null;
            /**
             * @default tool
             * @enum {unknown}
             */
            state_mode?: "reply" | "tool";
            /** @default null */
            budget?: components["schemas"]["Budget"] | null;
            /** @default null */
            session_budget?: components["schemas"]["Budget"] | null;
            /** @default {} */
            approval?: {
                [key: string]: "allow" | "ask" | "deny";
            };
            /** @default false */
            always_ask?: boolean;
            /** @default false */
            cautious?: boolean;
            /** @default [] */
            approvers?: string[];
            /** @default null */
            approval_timeout?: number | null;
            /** @default 25 */
            max_iterations?: number;
            /** @default 5 */
            max_repeats?: number;
            /** @default null */
            max_rounds?: number | null;
            /** @default null */
            max_calls?: number | null;
            /** @default true */
            parallel_tool_calls?: boolean;
            /** @default null */
            temperature?: number | null;
            /** @default null */
            top_p?: number | null;
            /** @default null */
            max_tokens?: number | null;
            /** @default null */
            reasoning_effort?: string | null;
            /** @default {} */
            extra_body?: Record<string, unknown>;
            /** @default [] */
            fallback_models?: string[];
            /** @default null */
            output_schema?: Record<string, unknown> | null;
            /** @default 2 */
            output_retries?: number;
            /** @default null */
            must_call?: string | null;
            /** @default null */
            pipeline?: string | null;
            /** @default null */
            workflow?: string | null;
            /** @default null */
            input_schema?: Record<string, unknown> | null;
        };
        /**
         * Budget
         * @description The most that may be spent, sub-agents included.
         */
        Budget: {
            /** @default null */
            tokens?: number | null;
            /** @default null */
            dollars?: number | null;
            /** @default null */
            seconds?: number | null;
        };
        /**
         * ToolSpec
         * @description A tool as a task pins it: what the model is told, and how its calls are treated.
         */
        ToolSpec: {
            name: string;
            /** @default  */
            description: string;
            parameters: Record<string, unknown>;
            /** @default false */
            approval: boolean;
            /** @default false */
            idempotent: boolean;
            /** @default false */
            writes: boolean;
            /** @default false */
            open_world: boolean;
            /** @default null */
            timeout: number | null;
            /** @default false */
            client: boolean;
        };
        /** TaskStarted */
        TaskStarted: {
            /** @enum {unknown} */
            type: "task.started";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            agent: string;
            follows: string | null;
            definition: components["schemas"]["Definition"];
            tools: components["schemas"]["ToolSpec"][];
            /** @default [] */
            notes: string[];
            /** @default [] */
            late_toolsets: string[];
            /** @default null */
            origin: string | null;
            /** @default null */
            setup: string | null;
            /** @default null */
            date: string | null;
            /** @default null */
            today: string | null;
            /** @default [] */
            beside: string[];
            /** @default null */
            parent_call_id: string | null;
            /** @default [] */
            continues: string[];
            /** @default [] */
            callers_tools: string[];
            /** @default 0 */
            callers_notes: number;
            /** @default null */
            falls_back_to: string | null;
        };
        /**
         * TaskResumed
         * @description Another process took the task over. Text that was streaming is void.
         */
        TaskResumed: {
            /** @enum {unknown} */
            type: "task.resumed";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            epoch: number;
            after_crash: boolean;
        };
        /**
         * HandoffRequested
         * @description The model has handed the conversation over. `agent.changed` follows once the reply's calls have ended.
         */
        HandoffRequested: {
            /** @enum {unknown} */
            type: "handoff.requested";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            path: string[];
        };
        /**
         * AgentChanged
         * @description Another agent takes the task's next steps, and is pinned in place of the one before.
         */
        AgentChanged: {
            /** @enum {unknown} */
            type: "agent.changed";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            agent: string;
            definition: components["schemas"]["Definition"];
            tools: components["schemas"]["ToolSpec"][];
            /** @default [] */
            notes: string[];
            /** @default null */
            date: string | null;
            path: string[];
            /** @default [] */
            earlier: components["schemas"]["Definition"][];
            is_new: boolean;
        };
        /** TaskWarning */
        TaskWarning: {
            /** @enum {unknown} */
            type: "task.warning";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            message: string;
        };
        /** TaskFinished */
        TaskFinished: {
            /** @enum {unknown} */
            type: "task.finished";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            /** @enum {unknown} */
            status: "done" | "failed" | "stopped";
            /** @default null */
            output: unknown;
            /** @default null */
            error: string | null;
            /** @default null */
            error_code: string | null;
            /**
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0,
             *       "cache_read_tokens": 0,
             *       "cache_write_tokens": 0,
             *       "reasoning_tokens": 0,
             *       "cost": null
             *     }
             */
            usage: components["schemas"]["Usage"];
            /** @default 0 */
            seconds: number;
            /** @default [] */
            warnings: string[];
            /** @default [] */
            citations: components["schemas"]["Citation"][];
            /** @default null */
            retry_steps: string[] | null;
            /** @default [] */
            error_types: string[];
            /** @default 0 */
            inputs: number;
            /** @default null */
            handoffs: string[] | null;
        };
        /**
         * Usage
         * @description Tokens and their cost. Cached tokens count in `input_tokens`, and reasoning tokens in `output_tokens`.
         */
        Usage: {
            /** @default 0 */
            input_tokens: number;
            /** @default 0 */
            output_tokens: number;
            /** @default 0 */
            cache_read_tokens: number;
            /** @default 0 */
            cache_write_tokens: number;
            /** @default 0 */
            reasoning_tokens: number;
            /** @default null */
            cost: number | null;
        };
        /**
         * Citation
         * @description A passage that a tool has returned. An answer cites it with the mark `[src:ID]`.
         */
        Citation: {
            id: string;
            title: string;
            source: string;
            text: string;
            /** @default  */
            place: string;
            /** @default null */
            page: number | null;
            /** @default null */
            url: string | null;
            /** @default null */
            knowledge: string | null;
            /** @default null */
            document_id: string | null;
        };
        /** UserMessage */
        UserMessage: {
            /** @enum {unknown} */
            type: "user.message";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            content: string | {
                [key: string]: string;
            }[];
        };
        /**
         * InputQueued
         * @description A message has come to steer a running task. Its model sees it at the next step.
         */
        InputQueued: {
            /** @enum {unknown} */
            type: "input.queued";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            input_id: string;
            content: string | {
                [key: string]: string;
            }[];
        };
        /**
         * InputDelivered
         * @description A steering message joins the history here. If its task ends first, it joins at the end, without this event.
         */
        InputDelivered: {
            /** @enum {unknown} */
            type: "input.delivered";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            input_id: string;
            content: string | {
                [key: string]: string;
            }[];
        };
        /** AssistantMessage */
        AssistantMessage: {
            /** @enum {unknown} */
            type: "assistant.message";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            text: string;
            /** @default  */
            reasoning: string;
            /** @default [] */
            tool_calls: components["schemas"]["ToolCall"][];
            model: string;
            /**
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0,
             *       "cache_read_tokens": 0,
             *       "cache_write_tokens": 0,
             *       "reasoning_tokens": 0,
             *       "cost": null
             *     }
             */
            usage: components["schemas"]["Usage"];
            attempt: number;
            finish_reason: string;
            /** @default null */
            provider_data: Record<string, unknown> | null;
            /** @default [] */
            citations: components["schemas"]["Citation"][];
            /** @default false */
            saw_notes: boolean;
            /** @default [] */
            answers: string[];
        };
        /** ToolCall */
        ToolCall: {
            id: string;
            name: string;
            arguments: Record<string, unknown>;
            /** @default null */
            error?: string | null;
            /** @default null */
            provider_data?: Record<string, unknown> | null;
        };
        /**
         * ModelRetry
         * @description An attempt failed, and its text is void. `next_model` is asked after `wait` seconds.
         */
        ModelRetry: {
            /** @enum {unknown} */
            type: "model.retry";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            attempt: number;
            model: string;
            error: string;
            next_model: string;
            wait: number;
            /**
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0,
             *       "cache_read_tokens": 0,
             *       "cache_write_tokens": 0,
             *       "reasoning_tokens": 0,
             *       "cost": null
             *     }
             */
            usage: components["schemas"]["Usage"];
            /** @default null */
            error_code: string | null;
        };
        /**
         * ContentOmitted
         * @description The provider of `model` refused some content, so that model is no longer sent it. A warning follows.
         */
        ContentOmitted: {
            /** @enum {unknown} */
            type: "content.omitted";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            model: string;
            /** @enum {unknown} */
            what: "all_images" | "content" | "excess" | "images";
        };
        /**
         * OutputRejected
         * @description The answer didn't fit the output type, or held a tool call as text. The model is asked to mend it.
         */
        OutputRejected: {
            /** @enum {unknown} */
            type: "output.rejected";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            error: string;
            /**
             * @default schema
             * @enum {unknown}
             */
            cause: "schema" | "written_call";
        };
        /**
         * ContextCompacted
         * @description From here on, the model is sent `summary` in place of all but the last `kept` turns.
         */
        ContextCompacted: {
            /** @enum {unknown} */
            type: "context.compacted";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            summary: string;
            kept: number;
            model: string;
            /**
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0,
             *       "cache_read_tokens": 0,
             *       "cache_write_tokens": 0,
             *       "reasoning_tokens": 0,
             *       "cost": null
             *     }
             */
            usage: components["schemas"]["Usage"];
        };
        /** StateUpdated */
        StateUpdated: {
            /** @enum {unknown} */
            type: "state.updated";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            changes: Record<string, unknown>;
            /** @default [] */
            removed: string[];
        };
        /**
         * SkillActivated
         * @description A skill that the message mentions joins the instructions, for this task.
         */
        SkillActivated: {
            /** @enum {unknown} */
            type: "skill.activated";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            name: string;
            instructions: string;
        };
        /**
         * ToolsLoaded
         * @description More tools are pinned, from now on. `toolsets` are those that a skill has added to the session.
         */
        ToolsLoaded: {
            /** @enum {unknown} */
            type: "tools.loaded";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            tools: components["schemas"]["ToolSpec"][];
            /** @default [] */
            toolsets: string[];
        };
        /**
         * ToolsListed
         * @description The task's `late_toolsets` have answered or failed. Their tools and notes are pinned like those of its start.
         */
        ToolsListed: {
            /** @enum {unknown} */
            type: "tools.listed";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            tools: components["schemas"]["ToolSpec"][];
            notes: string[];
        };
        /**
         * ToolChanged
         * @description A hook has changed a call's arguments. This comes before any approval, which then shows the new ones.
         */
        ToolChanged: {
            /** @enum {unknown} */
            type: "tool.changed";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            arguments: Record<string, unknown>;
            original: Record<string, unknown>;
        };
        /** ToolWaiting */
        ToolWaiting: {
            /** @enum {unknown} */
            type: "tool.waiting";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            arguments: Record<string, unknown>;
            /** @enum {unknown} */
            reason: "approval" | "client" | "input" | "signal" | "timer";
            expires_at: string;
            /** @default null */
            doubt: string | null;
            /** @default [] */
            approvers: string[][];
            /** @default false */
            preview_changed: boolean;
            /**
             * @default tool
             * @enum {unknown}
             */
            always_covers: "command" | "tool";
            /** @default null */
            question: components["schemas"]["Question"] | null;
        };
        /**
         * Question
         * @description What a person is asked, and the JSON Schema that their answer must fit.
         */
        Question: {
            text: string;
            schema: Record<string, unknown>;
        };
        /**
         * ToolPreviewed
         * @description Someone was shown what a waiting call would do. Their approval is bound to it.
         */
        ToolPreviewed: {
            /** @enum {unknown} */
            type: "tool.previewed";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            digest: string;
            by: string;
        };
        /** ToolApproved */
        ToolApproved: {
            /** @enum {unknown} */
            type: "tool.approved";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            arguments: Record<string, unknown>;
            by: string;
            /** @default null */
            preview_digest: string | null;
        };
        /** ToolDenied */
        ToolDenied: {
            /** @enum {unknown} */
            type: "tool.denied";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            reason: string;
            by: string;
        };
        /**
         * ToolAnswered
         * @description Someone gave the result that follows: an answer, a signal, or their word that a step has happened.
         */
        ToolAnswered: {
            /** @enum {unknown} */
            type: "tool.answered";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            by: string;
        };
        /** ToolStarted */
        ToolStarted: {
            /** @enum {unknown} */
            type: "tool.started";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            arguments: Record<string, unknown>;
            /** @default false */
            idempotent: boolean;
            /** @default false */
            writes: boolean;
            /** @default null */
            expires_at: string | null;
        };
        /**
         * ToolPart
         * @description A piece of a claimed call's result. The client has until `expires_at` for the next.
         */
        ToolPart: {
            /** @enum {unknown} */
            type: "tool.part";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            text: string;
            expires_at: string;
        };
        /** ToolResult */
        ToolResult: {
            /** @enum {unknown} */
            type: "tool.result";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default null */
            parent_call_id: string | null;
            /** @default null */
            step: string | null;
            content: string | {
                [key: string]: string;
            }[];
            /** @default false */
            is_error: boolean;
            /** @default false */
            outcome_unknown: boolean;
            /** @default null */
            shown: number | null;
            /** @default false */
            is_json: boolean;
            /** @default null */
            failure: components["schemas"]["Failure"] | null;
            /** @default [] */
            passages: components["schemas"]["Citation"][];
            /** @default null */
            blocked: ("call" | "result") | null;
        };
        /**
         * Failure
         * @description What a workflow needs to know about a step's error.
         */
        Failure: {
            /** @default [] */
            types: string[];
            /** @default false */
            may_retry: boolean;
            /** @default null */
            sub_task: string | null;
            /** @default false */
            is_mismatch: boolean;
        };
        /**
         * HistoryGiven
         * @description The conversation as a caller keeps it. It comes right after its task's `user.message`.
         */
        HistoryGiven: {
            /** @enum {unknown} */
            type: "history.given";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            events: (components["schemas"]["UserMessage"] | components["schemas"]["AssistantMessage"] | components["schemas"]["ToolResult"] | components["schemas"]["OutputRejected"] | components["schemas"]["ContentOmitted"] | components["schemas"]["StateUpdated"] | components["schemas"]["ToolsLoaded"] | components["schemas"]["HandoffRequested"] | components["schemas"]["ToolChanged"] | components["schemas"]["InputDelivered"] | components["schemas"]["ContextCompacted"])[];
        };
        /**
         * ToolGranted
         * @description A person allowed this tool for the rest of the session.
         */
        ToolGranted: {
            /** @enum {unknown} */
            type: "tool.granted";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            name: string;
            by: string;
            /** @default [] */
            approvers: string[][];
            /** @default null */
            command: Record<string, unknown> | null;
            /** @default null */
            pattern: string | null;
            /** @default [] */
            rules: string[];
        };
        /**
         * ToolRevoked
         * @description The `tool.granted` whose seq is `grant` no longer holds.
         */
        ToolRevoked: {
            /** @enum {unknown} */
            type: "tool.revoked";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            name: string;
            grant: number;
            by: string;
        };
        /**
         * ToolDoubted
         * @description An action may have happened without the model knowing, so a repeat needs a person.
         */
        ToolDoubted: {
            /** @enum {unknown} */
            type: "tool.doubted";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            arguments: Record<string, unknown>;
            /** @enum {unknown} */
            cause: "cut_off" | "rewound";
            any_arguments: boolean;
            /** @default null */
            known_to: string | null;
            /** @default null */
            replaced_task: string | null;
        };
        /**
         * ToolCleared
         * @description A person saw the doubt about `call_id` and approved a call of `name`, whose other calls it now lets pass.
         */
        ToolCleared: {
            /** @enum {unknown} */
            type: "tool.cleared";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            call_id: string;
            name: string;
            /** @default false */
            is_settled: boolean;
        };
        /**
         * ValueRecorded
         * @description A workflow has used a time, a random value or a change to its code. A replay gets the same.
         */
        ValueRecorded: {
            /** @enum {unknown} */
            type: "value.recorded";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            key: string;
            value: unknown;
        };
        /**
         * WorkflowSuspended
         * @description A workflow has seen every result so far, and waits for its open steps.
         */
        WorkflowSuspended: {
            /** @enum {unknown} */
            type: "workflow.suspended";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
        };
        /**
         * SignalKept
         * @description A signal came before a workflow waited for it.
         */
        SignalKept: {
            /** @enum {unknown} */
            type: "signal.kept";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            name: string;
            value: unknown;
            by: string;
        };
        /**
         * SignalUsed
         * @description The `signal.kept` whose seq is `signal` has ended a wait, or its workflow has returned without it.
         */
        SignalUsed: {
            /** @enum {unknown} */
            type: "signal.used";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            signal: number;
        };
        /**
         * SessionCleared
         * @description The conversation starts afresh: the next task follows none.
         */
        SessionCleared: {
            /** @enum {unknown} */
            type: "session.cleared";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
        };
        /**
         * SessionSwitched
         * @description The conversation goes back to another of its versions: the next task follows `head`.
         */
        SessionSwitched: {
            /** @enum {unknown} */
            type: "session.switched";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            /** @default 0 */
            seq: number;
            /** @default null */
            time: string | null;
            head: string;
        };
        /** TextDelta */
        TextDelta: {
            /** @enum {unknown} */
            type: "text.delta";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            text: string;
            attempt: number;
            offset: number;
        };
        /** ReasoningDelta */
        ReasoningDelta: {
            /** @enum {unknown} */
            type: "reasoning.delta";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            text: string;
            attempt: number;
            offset: number;
        };
        /** ToolProgress */
        ToolProgress: {
            /** @enum {unknown} */
            type: "tool.progress";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            text: string;
            attempt: number;
            offset: number;
            call_id: string;
        };
        /**
         * OutputPartial
         * @description A structured answer so far. It is live only and unchecked, and each one replaces the one before.
         */
        OutputPartial: {
            /** @enum {unknown} */
            type: "output.partial";
            /** @default  */
            session_id: string;
            /** @default  */
            task_id: string;
            output: unknown;
            attempt: number;
        };
        /** TaskRef */
        TaskRef: {
            task_id: string;
        };
        /** Page_StoredEvent_ */
        Page_StoredEvent_: {
            items: (components["schemas"]["TaskQueued"] | components["schemas"]["TaskStarted"] | components["schemas"]["TaskResumed"] | components["schemas"]["HandoffRequested"] | components["schemas"]["AgentChanged"] | components["schemas"]["TaskWarning"] | components["schemas"]["TaskFinished"] | components["schemas"]["UserMessage"] | components["schemas"]["InputQueued"] | components["schemas"]["InputDelivered"] | components["schemas"]["AssistantMessage"] | components["schemas"]["ModelRetry"] | components["schemas"]["ContentOmitted"] | components["schemas"]["OutputRejected"] | components["schemas"]["ContextCompacted"] | components["schemas"]["StateUpdated"] | components["schemas"]["SkillActivated"] | components["schemas"]["ToolsLoaded"] | components["schemas"]["ToolsListed"] | components["schemas"]["ToolChanged"] | components["schemas"]["ToolWaiting"] | components["schemas"]["ToolPreviewed"] | components["schemas"]["ToolApproved"] | components["schemas"]["ToolDenied"] | components["schemas"]["ToolAnswered"] | components["schemas"]["ToolStarted"] | components["schemas"]["ToolPart"] | components["schemas"]["ToolResult"] | components["schemas"]["HistoryGiven"] | components["schemas"]["ToolGranted"] | components["schemas"]["ToolRevoked"] | components["schemas"]["ToolDoubted"] | components["schemas"]["ToolCleared"] | components["schemas"]["ValueRecorded"] | components["schemas"]["WorkflowSuspended"] | components["schemas"]["SignalKept"] | components["schemas"]["SignalUsed"] | components["schemas"]["SessionCleared"] | components["schemas"]["SessionSwitched"])[];
            next: string | null;
        };
        /** Page[Turn] */
        Page_Turn_: {
            items: components["schemas"]["Turn"][];
            next: string | null;
        };
        /**
         * Turn
         * @description A task in brief: what was asked, and how it ended.
         */
        Turn: {
            task_id: string;
            /** @enum {unknown} */
            status: "done" | "failed" | "queued" | "running" | "stopped" | "waiting";
            content: string | {
                [key: string]: string;
            }[];
            output: unknown;
            error: string | null;
            usage: components["schemas"]["Usage"];
            created_at: string;
            finished_at: string | null;
            first_seq: number;
            calls: number;
            /** @default 0 */
            unknown_calls: number;
            /** @default true */
            has_steps: boolean;
            /** @default [] */
            warnings: string[];
            /** @default [] */
            citations: components["schemas"]["Citation"][];
            /** @default null */
            retry_steps: string[] | null;
            /** @default null */
            handed_to: string | null;
            /** @default null */
            handoffs: string[] | null;
            /** @default [] */
            steering: (string | {
                [key: string]: string;
            }[])[];
            /** @default null */
            feedback: components["schemas"]["Feedback"] | null;
            /** @default [] */
            versions: string[];
            /** @default [] */
            replaced_writes: components["schemas"]["ReplacedWrite"][];
            /** @default null */
            later_error: string | null;
        };
        /**
         * Feedback
         * @description What a session's user thought of an answer.
         */
        Feedback: {
            /** @enum {unknown} */
            rating: "bad" | "good";
            /** @default  */
            note: string;
        };
        /**
         * ReplacedWrite
         * @description A call that may have changed something, in a version of the conversation that has been replaced.
         */
        ReplacedWrite: {
            version: string;
            name: string;
            arguments: string;
            /** @enum {unknown} */
            status: "done" | "failed" | "unknown";
        };
        /**
         * Match
         * @description The turn of a session that best fits a search.
         */
        Match: {
            /** @default null */
            task_id: string | null;
            /** @default null */
            replaced_by: string | null;
        };
        /** Page[TaskInfo] */
        Page_TaskInfo_: {
            items: components["schemas"]["TaskInfo"][];
            next: string | null;
        };
        /** TaskInfo */
        TaskInfo: {
            id: string;
            follows: string | null;
            /** @enum {unknown} */
            status: "done" | "failed" | "queued" | "running" | "stopped" | "waiting";
            first_seq: number;
            created_at: string;
            usage: components["schemas"]["Usage"];
        };
        /**
         * Result
         * @description How a task ended, or what it waits for.
         */
        Result: {
            session_id: string;
            task_id: string;
            /** @enum {unknown} */
            status: "done" | "failed" | "queued" | "running" | "stopped" | "waiting";
            /** @default null */
            output: unknown;
            /** @default null */
            error: string | null;
            /** @default null */
            error_code: string | null;
            /**
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0,
             *       "cache_read_tokens": 0,
             *       "cache_write_tokens": 0,
             *       "reasoning_tokens": 0,
             *       "cost": null
             *     }
             */
            usage: components["schemas"]["Usage"];
            /** @default [] */
            warnings: string[];
            /** @default [] */
            citations: components["schemas"]["Citation"][];
            /** @default [] */
            waiting: components["schemas"]["ToolWaiting"][];
            /** @default null */
            handed_to: string | null;
        };
        /** SessionRef */
        SessionRef: {
            id: string;
        };
        /** Page[SessionInfo] */
        Page_SessionInfo_: {
            items: components["schemas"]["SessionInfo"][];
            next: string | null;
        };
        /** SessionInfo */
        SessionInfo: {
            id: string;
            agent: string;
            title: string;
            status: ("done" | "failed" | "queued" | "running" | "stopped" | "waiting") | ("interrupted" | "new");
            created_at: string;
            updated_at: string;
            usage: components["schemas"]["Usage"];
            /** @default null */
            user: string | null;
            /** @default null */
            origin: string | null;
            /** @default 0 */
            last_seq: number;
            /** @default false */
            is_partial: boolean;
            /** @default null */
            branched_from: string | null;
            /** @default null */
            branched_at: string | null;
        };
        /**
         * SessionSettings
         * @description What a session's next task will run with. Each secret reads `***`.
         */
        SessionSettings: {
            agent: string | null;
            version: number | null;
            definition: Record<string, unknown>;
            changes: Record<string, unknown>;
        };
        /** Shares */
        Shares: {
            users: string[];
        };
        /** Page[PendingCall] */
        Page_PendingCall_: {
            items: components["schemas"]["PendingCall"][];
            next: string | null;
        };
        /** PendingCall */
        PendingCall: {
            session_id: string;
            title: string;
            agent: string;
            user: string | null;
            call: components["schemas"]["ToolWaiting"];
            may_approve: boolean;
        };
        /** CallHistory */
        CallHistory: {
            session_id: string;
            events: (components["schemas"]["TaskQueued"] | components["schemas"]["TaskStarted"] | components["schemas"]["TaskResumed"] | components["schemas"]["HandoffRequested"] | components["schemas"]["AgentChanged"] | components["schemas"]["TaskWarning"] | components["schemas"]["TaskFinished"] | components["schemas"]["UserMessage"] | components["schemas"]["InputQueued"] | components["schemas"]["InputDelivered"] | components["schemas"]["AssistantMessage"] | components["schemas"]["ModelRetry"] | components["schemas"]["ContentOmitted"] | components["schemas"]["OutputRejected"] | components["schemas"]["ContextCompacted"] | components["schemas"]["StateUpdated"] | components["schemas"]["SkillActivated"] | components["schemas"]["ToolsLoaded"] | components["schemas"]["ToolsListed"] | components["schemas"]["ToolChanged"] | components["schemas"]["ToolWaiting"] | components["schemas"]["ToolPreviewed"] | components["schemas"]["ToolApproved"] | components["schemas"]["ToolDenied"] | components["schemas"]["ToolAnswered"] | components["schemas"]["ToolStarted"] | components["schemas"]["ToolPart"] | components["schemas"]["ToolResult"] | components["schemas"]["HistoryGiven"] | components["schemas"]["ToolGranted"] | components["schemas"]["ToolRevoked"] | components["schemas"]["ToolDoubted"] | components["schemas"]["ToolCleared"] | components["schemas"]["ValueRecorded"] | components["schemas"]["WorkflowSuspended"] | components["schemas"]["SignalKept"] | components["schemas"]["SignalUsed"] | components["schemas"]["SessionCleared"] | components["schemas"]["SessionSwitched"])[];
        };
        /** Page[ToolWaiting] */
        Page_ToolWaiting_: {
            items: components["schemas"]["ToolWaiting"][];
            next: string | null;
        };
        /** Preview */
        Preview: {
            text: string | null;
        };
        /** Page[ToolGranted] */
        Page_ToolGranted_: {
            items: components["schemas"]["ToolGranted"][];
            next: string | null;
        };
        /** Page[SavedCase] */
        Page_SavedCase_: {
            items: components["schemas"]["SavedCase"][];
            next: string | null;
        };
        /**
         * SavedCase
         * @description A case that was made of a session's turn, or read from the evals folder.
         */
        SavedCase: {
            case: Record<string, unknown>;
            /** @default null */
            session_id: string | null;
            /** @default null */
            task_id: string | null;
            /** @default null */
            user: string | null;
            /** @default null */
            path: string | null;
        };
        /**
         * Attempt
         * @description One run of a case, and its checks.
         */
        Attempt: {
            passed: boolean;
            checks: components["schemas"]["CheckResult"][];
            run: components["schemas"]["Run"];
            /**
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0,
             *       "cache_read_tokens": 0,
             *       "cache_write_tokens": 0,
             *       "reasoning_tokens": 0,
             *       "cost": null
             *     }
             */
            judge_usage: components["schemas"]["Usage"];
        };
        /**
         * CheckResult
         * @description Whether a run met one of a case's expectations.
         */
        CheckResult: {
            name: string;
            passed: boolean;
            /** @default  */
            detail: string;
            /** @default null */
            judged_by: string | null;
        };
        /**
         * Run
         * @description What an agent did with one message.
         */
        Run: {
            /** @enum {unknown} */
            status: "done" | "failed" | "stopped";
            /** @default null */
            output: unknown;
            /** @default null */
            error: string | null;
            /** @default null */
            error_code: string | null;
            /** @default [] */
            calls: components["schemas"]["RunCall"][];
            /** @default 0 */
            replies: number;
            /**
             * @default {
             *       "input_tokens": 0,
             *       "output_tokens": 0,
             *       "cache_read_tokens": 0,
             *       "cache_write_tokens": 0,
             *       "reasoning_tokens": 0,
             *       "cost": null
             *     }
             */
            usage: components["schemas"]["Usage"];
            /** @default 0 */
            seconds: number;
            /** @default null */
            model: string | null;
            /** @default null */
            handed_to: string | null;
            /** @default [] */
            warnings: string[];
        };
        /**
         * RunCall
         * @description A call that a model or a workflow made.
         */
        RunCall: {
            name: string;
            arguments: Record<string, unknown>;
            /** @default  */
            result: string;
            /** @default false */
            is_error: boolean;
            /** @default false */
            is_missing: boolean;
            /** @default null */
            sub_agent: string | null;
        };
        /**
         * Replay
         * @description One turn of a stored session, beside what another agent made of it.
         */
        Replay: {
            session_id: string;
            task_id: string;
            message: string;
            /** @default null */
            feedback: components["schemas"]["Feedback"] | null;
            /** @enum {unknown} */
            outcome: "answer_changed" | "diverged" | "failed" | "same";
            /** @default null */
            divergence: components["schemas"]["Divergence"] | null;
            recorded: components["schemas"]["Run"];
            replayed: components["schemas"]["Run"];
        };
        /**
         * Divergence
         * @description The first call in which a replay differs from its record. A side is None if that run made no more calls.
         */
        Divergence: {
            after: number;
            recorded: components["schemas"]["RunCall"] | null;
            replayed: components["schemas"]["RunCall"] | null;
        };
        /** Page[AgentInfo] */
        Page_AgentInfo_: {
            items: components["schemas"]["AgentInfo"][];
            next: string | null;
        };
        /** AgentInfo */
        AgentInfo: {
            name: string;
            description: string;
            definition: Record<string, unknown>;
            read_only: boolean;
            /** @default null */
            version: number | null;
            /** @default null */
            owner: string | null;
            /** @default null */
            author: string | null;
            /** @default null */
            saved_at: string | null;
            /** @default null */
            error: string | null;
            /** @default {} */
            file_tools: Record<string, unknown>;
            /** @default null */
            shared_with: string[] | null;
        };
        /** AgentSharing */
        AgentSharing: {
            shared_with: string[];
            /** @enum {unknown} */
            source: "chosen" | "config" | "default";
            /** @default null */
            owner: string | null;
            /** @default [] */
            powers: string[];
            /** @default [] */
            less_shared_agents: string[];
        };
        /** ReadAgentFile */
        ReadAgentFile: {
            definition: Record<string, unknown>;
            left_out: string[];
        };
        /** Page[PlatformAgent] */
        Page_PlatformAgent_: {
            items: components["schemas"]["PlatformAgent"][];
            next: string | null;
        };
        /** PlatformAgent */
        PlatformAgent: {
            id: number;
            name: string;
            /** @default  */
            description: string;
        };
        /** Page[str] */
        Page_str_: {
            items: string[];
            next: string | null;
        };
        /** People */
        People: {
            users: string[];
            groups: string[];
        };
        /** PipelineGraph */
        PipelineGraph: {
            entry: string;
            nodes: components["schemas"]["PipelineNode"][];
            edges: components["schemas"]["PipelineEdge"][];
        };
        /** PipelineNode */
        PipelineNode: {
            id: string;
            type: string;
        };
        /** PipelineEdge */
        PipelineEdge: {
            source: string;
            target: string;
            label: string | null;
        };
        /** Page[TriggerInfo] */
        Page_TriggerInfo_: {
            items: components["schemas"]["TriggerInfo"][];
            next: string | null;
        };
        /** TriggerInfo */
        TriggerInfo: {
            when: string;
            next_times: string[];
            id: string;
            name: string;
            agent: string;
            /** @enum {unknown} */
            source: "agent" | "api" | "file";
            owner: string;
            user: string;
            settings: Record<string, unknown>;
            url: string | null;
            /** @enum {unknown} */
            status: "active" | "ended" | "paused";
            paused_because: string | null;
            last_run: components["schemas"]["TriggerRun"] | null;
            may_change: boolean;
        };
        /** TriggerRun */
        TriggerRun: {
            id: string;
            /** @enum {unknown} */
            cause: "manual" | "schedule" | "webhook";
            time: string;
            /** @enum {unknown} */
            status: "done" | "failed" | "queued" | "running" | "skipped" | "stopped" | "waiting";
            reason: string | null;
            missed: number;
            session_id: string | null;
            task_id: string | null;
            started_at: string | null;
            finished_at: string | null;
            usage: components["schemas"]["Usage"];
        };
        /** Schedule */
        Schedule: {
            when: string;
            next_times: string[];
        };
        /** Page[TriggerRun] */
        Page_TriggerRun_: {
            items: components["schemas"]["TriggerRun"][];
            next: string | null;
        };
        /** Page[DeliveryInfo] */
        Page_DeliveryInfo_: {
            items: components["schemas"]["DeliveryInfo"][];
            next: string | null;
        };
        /** DeliveryInfo */
        DeliveryInfo: {
            id: string;
            time: string;
            event: string;
            /** @enum {unknown} */
            status: "received" | "refused" | "skipped" | "started";
            reason: string | null;
            repeats: number;
            run_id: string | null;
            session_id: string | null;
        };
        /** DeliveryReceipt */
        DeliveryReceipt: {
            id: string;
            /** @enum {unknown} */
            status: "accepted" | "duplicate" | "skipped";
        };
        /** Page[ChannelInfo] */
        Page_ChannelInfo_: {
            items: components["schemas"]["ChannelInfo"][];
            next: string | null;
        };
        /** ChannelInfo */
        ChannelInfo: {
            id: string;
            name: string;
            address: string;
            user: string | null;
            events: ("approval" | "expired" | "expiring" | "failed" | "finished" | "paused" | "question" | "unknown")[];
            details: boolean;
            unattended_only: boolean;
            last_sent_at: string | null;
            error: string | null;
        };
        /** Check */
        Check: {
            ok: boolean;
            detail: string;
        };
        /** Health */
        Health: {
            /** @enum {unknown} */
            status: "ok";
            version: string;
        };
        /** ServerInfo */
        ServerInfo: {
            version: string;
            providers: string[];
            default_model: string | null;
            is_model_fixed: boolean;
            is_demo: boolean;
            can_transcribe: boolean;
            can_speak: boolean;
            has_platform: boolean;
        };
        /** ModelList */
        ModelList: {
            items: string[];
            /** @default null */
            next: null;
            errors: {
                [key: string]: string;
            };
        };
        /** Page[ToolsetInfo] */
        Page_ToolsetInfo_: {
            items: components["schemas"]["ToolsetInfo"][];
            next: string | null;
        };
        /** ToolsetInfo */
        ToolsetInfo: {
            name: string;
            is_mcp: boolean;
            /** @enum {unknown} */
            status: "checking" | "failed" | "ready" | "untested";
            error: string | null;
            tools: components["schemas"]["ToolSpec"][];
            /** @default null */
            detail: string | null;
            /** @default null */
            saved_type: string | null;
            /** @default false */
            has_own_credentials: boolean;
            /** @default [] */
            credentials: string[];
            /** @default null */
            login: ("done" | "needed") | null;
        };
        /** Page[SkillInfo] */
        Page_SkillInfo_: {
            items: components["schemas"]["SkillInfo"][];
            next: string | null;
        };
        /** SkillInfo */
        SkillInfo: {
            name: string;
            description: string;
            required_tool_servers: string[];
        };
        /** Page[Spending] */
        Page_Spending_: {
            items: components["schemas"]["Spending"][];
            next: string | null;
        };
        /** Spending */
        Spending: {
            /** Format: date */
            day: string;
            user: string;
            model: string;
            usage: components["schemas"]["Usage"];
            /** @default 0 */
            unpriced_tokens: number;
        };
        /** Page[ModelPrice] */
        Page_ModelPrice_: {
            items: components["schemas"]["ModelPrice"][];
            next: string | null;
        };
        /**
         * ModelPrice
         * @description What a model costs, in US dollars for a million tokens.
         */
        ModelPrice: {
            model: string;
            /** @enum {unknown} */
            source: "config" | "free" | "list" | "provider" | "saved" | "unknown";
            /** @default null */
            set_for: string | null;
            /** @default null */
            input: number | null;
            /** @default null */
            output: number | null;
            /** @default null */
            cache_read: number | null;
            /** @default null */
            cache_write: number | null;
        };
        /** Page[Dependent] */
        Page_Dependent_: {
            items: components["schemas"]["Dependent"][];
            next: string | null;
        };
        /**
         * Dependent
         * @description Something that names an agent, a knowledge base or a provider, and would miss it.
         */
        Dependent: {
            /** @enum {unknown} */
            kind: "agent" | "default_model" | "knowledge" | "trigger";
            name: string | null;
            detail: string;
        };
        /** Page[ToolkitInfo] */
        Page_ToolkitInfo_: {
            items: components["schemas"]["ToolkitInfo"][];
            next: string | null;
        };
        /** ToolkitInfo */
        ToolkitInfo: {
            type: string;
            title: string;
            description: string;
            settings: Record<string, unknown>;
            credentials: string[];
            /** @default {} */
            sign_ins: {
                [key: string]: string[];
            };
            open_to_callers: boolean;
            tools: components["schemas"]["ToolSpec"][];
            /** @default null */
            error: string | null;
        };
        /** Page[SavedToolkitInfo] */
        Page_SavedToolkitInfo_: {
            items: components["schemas"]["SavedToolkitInfo"][];
            next: string | null;
        };
        /** SavedToolkitInfo */
        SavedToolkitInfo: {
            name: string;
            type: string;
            toolkit: Record<string, unknown> | null;
            owner: string | null;
            version: number;
            saved_by: string;
            saved_at: string;
        };
        /** ToolkitTrial */
        ToolkitTrial: {
            /** @enum {unknown} */
            status: "checking" | "failed" | "ready" | "untested";
            detail: string;
            tools: components["schemas"]["ToolSpec"][];
            /** @default null */
            private_address: string | null;
        };
        /**
         * ToolsetUses
         * @description What depends on a toolset.
         */
        ToolsetUses: {
            agents: string[];
            knowledge_bases: string[];
            granted_to: string[];
        };
        /** FileInfo */
        FileInfo: {
            id: string;
            name: string;
            media_type: string;
            size: number;
            created_at: string;
            attached: boolean;
        };
        /** Page[FileInfo] */
        Page_FileInfo_: {
            items: components["schemas"]["FileInfo"][];
            next: string | null;
        };
        /**
         * FileText
         * @description What a model gets of a file.
         */
        FileText: {
            text: string;
            notes: string[];
            image_count: number;
        };
        /** Transcription */
        Transcription: {
            text: string;
        };
        /** Page[KnowledgeInfo] */
        Page_KnowledgeInfo_: {
            items: components["schemas"]["KnowledgeInfo"][];
            next: string | null;
        };
        /** KnowledgeInfo */
        KnowledgeInfo: {
            name: string;
            /** @default  */
            description: string;
            /** @default null */
            owner: string | null;
            /** @default false */
            is_private: boolean;
            /** @default {} */
            settings: Record<string, unknown>;
            /** @default [] */
            sources: string[];
            /** @enum {unknown} */
            status: "failed" | "interrupted" | "new" | "queued" | "ready" | "syncing";
            /** @default 0 */
            documents: number;
            /** @default 0 */
            unread: number;
            /** @default 0 */
            passages: number;
            /** @default null */
            embedding_model: string | null;
            /**
             * @default {
             *       "stage": null,
             *       "started_at": null,
             *       "finished_at": null,
             *       "listed": 0,
             *       "read": 0,
             *       "removed": 0,
             *       "embedded": 0,
             *       "to_embed": 0,
             *       "problems": []
             *     }
             */
            sync: components["schemas"]["SyncReport"];
            /** @default true */
            may_search: boolean;
            /** @default true */
            may_change: boolean;
        };
        /**
         * SyncReport
         * @description How far a sync is, or how the last one went.
         */
        SyncReport: {
            /** @default null */
            stage: ("embedding" | "indexing" | "reading") | null;
            /** @default null */
            started_at: string | null;
            /** @default null */
            finished_at: string | null;
            /** @default 0 */
            listed: number;
            /** @default 0 */
            read: number;
            /** @default 0 */
            removed: number;
            /** @default 0 */
            embedded: number;
            /** @default 0 */
            to_embed: number;
            /** @default [] */
            problems: string[];
        };
        /** SearchResults */
        SearchResults: {
            items: components["schemas"]["Hit"][];
            warnings: string[];
        };
        /**
         * Hit
         * @description A passage that a search has found.
         */
        Hit: {
            id: string;
            title: string;
            source: string;
            text: string;
            /** @default  */
            place: string;
            /** @default null */
            page: number | null;
            /** @default null */
            url: string | null;
            /** @default null */
            knowledge: string | null;
            /** @default null */
            document_id: string | null;
            score: number;
            /** @default {} */
            metadata: Record<string, unknown>;
        };
        /** Page[Hit] */
        Page_Hit_: {
            items: components["schemas"]["Hit"][];
            next: string | null;
        };
        /** Page[DocumentInfo] */
        Page_DocumentInfo_: {
            items: components["schemas"]["DocumentInfo"][];
            next: string | null;
        };
        /** DocumentInfo */
        DocumentInfo: {
            id: string;
            source: string;
            title: string;
            url: string | null;
            is_upload: boolean;
            passages: number;
            error: string | null;
            notes: string[];
            read_at: string;
        };
        /** Page[ConnectorInfo] */
        Page_ConnectorInfo_: {
            items: components["schemas"]["ConnectorInfo"][];
            next: string | null;
        };
        /** ConnectorInfo */
        ConnectorInfo: {
            name: string;
            type: string;
            /** @enum {unknown} */
            status: "checking" | "failed" | "ready";
            error: string | null;
        };
        /** Page[Repository] */
        Page_Repository_: {
            items: components["schemas"]["Repository"][];
            next: string | null;
        };
        /** Repository */
        Repository: {
            name: string;
            description: string;
            default_branch: string;
            is_private: boolean;
        };
        /** Page[TreeEntry] */
        Page_TreeEntry_: {
            items: components["schemas"]["TreeEntry"][];
            next: string | null;
        };
        /** TreeEntry */
        TreeEntry: {
            path: string;
            /** @enum {unknown} */
            kind: "file" | "folder" | "link" | "submodule";
            size: number;
        };
        /** Estimate */
        Estimate: {
            commit: string;
            files: number;
            size: number;
            tokens: number;
            skipped: components["schemas"]["Skipped"][];
            excess: string | null;
        };
        /** Skipped */
        Skipped: {
            path: string;
            reason: string;
        };
        /** Attached */
        Attached: {
            commit: string;
            files: components["schemas"]["FileInfo"][];
            skipped: components["schemas"]["Skipped"][];
        };
        /** User */
        User: {
            name: string;
            /** @enum {unknown} */
            role: "admin" | "member" | "viewer";
            tools: string[];
            monthly_cap: number | null;
            disabled: boolean;
            has_password: boolean;
            created_at: string;
            /** @default false */
            is_service: boolean;
            /** @default [] */
            groups: string[];
            /** @default [] */
            group_tools: string[];
            /** @default null */
            company: components["schemas"]["CompanyAccount"] | null;
        };
        /** CompanyAccount */
        CompanyAccount: {
            issuer: string;
            subject: string;
            email: string | null;
            follows_groups: boolean;
            confirmed_until: string;
            lockout: string | null;
        };
        /** SignInState */
        SignInState: {
            is_signed_in: boolean;
            /** @default null */
            company_label: string | null;
            /** @default null */
            refusal: ("denied" | "disabled" | "domain" | "expired" | "failed" | "group" | "taken") | null;
        };
        /** LinkHolder */
        LinkHolder: {
            user: string;
            /** @default false */
            has_password: boolean;
        };
        /** Identity */
        Identity: {
            user: components["schemas"]["User"];
            scopes: ("account" | "admin" | "agents" | "approve" | "read" | "run")[];
            spent_this_month: number;
        };
        /** Page[TokenInfo] */
        Page_TokenInfo_: {
            items: components["schemas"]["TokenInfo"][];
            next: string | null;
        };
        /** TokenInfo */
        TokenInfo: {
            id: string;
            user: string;
            name: string;
            scopes: ("account" | "admin" | "agents" | "approve" | "read" | "run")[];
            created_at: string;
            expires_at: string | null;
        };
        /** NewToken */
        NewToken: {
            id: string;
            user: string;
            name: string;
            scopes: ("account" | "admin" | "agents" | "approve" | "read" | "run")[];
            created_at: string;
            expires_at: string | null;
            token: string;
        };
        /** Page[CredentialInfo] */
        Page_CredentialInfo_: {
            items: components["schemas"]["CredentialInfo"][];
            next: string | null;
        };
        /** CredentialInfo */
        CredentialInfo: {
            /** @enum {unknown} */
            kind: "connector" | "provider" | "tool";
            name: string;
            keys: string[];
            is_usable: boolean;
        };
        /** Page[CredentialTarget] */
        Page_CredentialTarget_: {
            items: components["schemas"]["CredentialTarget"][];
            next: string | null;
        };
        /**
         * CredentialTarget
         * @description Something that a user can store their own credentials for.
         */
        CredentialTarget: {
            /** @enum {unknown} */
            kind: "connector" | "provider" | "tool";
            name: string;
            host: string | null;
            sign_ins: {
                [key: string]: string[];
            };
            agents: string[];
        };
        /** SignInLink */
        SignInLink: {
            url: string;
        };
        /** SignOutPage */
        SignOutPage: {
            url: string | null;
        };
        /** SignInSetup */
        SignInSetup: {
            settings: Record<string, unknown>;
            is_fixed: boolean;
            redirect_uri: string;
            sign_out_uri: string;
            your_peer: string;
            owner_has_password: boolean;
        };
        /** Page[Note] */
        Page_Note_: {
            items: components["schemas"]["Note"][];
            next: string | null;
        };
        /**
         * Note
         * @description What an agent with the `memory` toolset knows about its user.
         */
        Note: {
            id: string;
            text: string;
            end_user: string | null;
            agent: string | null;
            created_at: string;
            updated_at: string;
        };
        /** Page[User] */
        Page_User_: {
            items: components["schemas"]["User"][];
            next: string | null;
        };
        /** SavedSettings */
        SavedSettings: {
            allowed_urls: string[];
            providers: {
                [key: string]: Record<string, unknown>;
            };
            /** @default null */
            default_model: string | null;
            /** @default false */
            demo: boolean;
            /** @default null */
            local_model: string | null;
            /** @default null */
            public_url: string | null;
        };
        /** Page[ProviderPreset] */
        Page_ProviderPreset_: {
            items: components["schemas"]["ProviderPreset"][];
            next: string | null;
        };
        /** ProviderPreset */
        ProviderPreset: {
            name: string;
            title: string;
            /** @enum {unknown} */
            type: "anthropic" | "openai";
            api_base: string;
            model: string | null;
            needs_key: boolean;
        };
        /** ProviderTrial */
        ProviderTrial: {
            models: string[];
            suggested: string | null;
            error: string | null;
        };
        /** Page[LocalModelInfo] */
        Page_LocalModelInfo_: {
            items: components["schemas"]["LocalModelInfo"][];
            next: string | null;
        };
        /** LocalModelInfo */
        LocalModelInfo: {
            id: string;
            title: string;
            about: string;
            source: string;
            size: number;
            received: number;
            /** @enum {unknown} */
            status: "available" | "chosen" | "downloaded" | "downloading" | "failed" | "preparing";
            error: string | null;
        };
        /** Page[AuditEntry] */
        Page_AuditEntry_: {
            items: components["schemas"]["AuditEntry"][];
            next: string | null;
        };
        /** AuditEntry */
        AuditEntry: {
            id: string;
            time: string;
            actor: string;
            area: string;
            action: string;
            target: string;
            /** @enum {unknown} */
            outcome: "done" | "refused" | "unknown";
            details: Record<string, unknown>;
            address: string | null;
            via: string | null;
        };
        /** Readiness */
        Readiness: {
            database: boolean;
            temporal: boolean | null;
        };
        /** AlertsOverview */
        AlertsOverview: {
            firing_alerts: number;
            pending_investigations: number;
            active_investigations: number;
            investigations: {
                [key: string]: number;
            };
            open_incidents: number;
            agents: number;
            agents_online: number;
            webhook_url: string;
            notifies: boolean;
            services: string[];
            on_call: {
                [key: string]: string;
            };
        };
        /**
         * LiveChanges
         * @description Names the records to read again. The first frame, and one after a lag, names every kind.
         */
        LiveChanges: {
            /** @enum {unknown} */
            type: "changed";
            changes: components["schemas"]["Changed"][];
        };
        /** Changed */
        Changed: {
            /** @enum {unknown} */
            kind: "agent" | "alert" | "ask" | "chat" | "incident" | "investigation" | "knowledge" | "memory" | "token";
            id: string | null;
        };
        /**
         * LiveTyping
         * @description Someone is typing, or has stopped. Hide it after some seconds, or at that author's next message.
         */
        LiveTyping: {
            /** @enum {unknown} */
            type: "typing";
            thread: string;
            author: components["schemas"]["Actor"];
            active: boolean;
        };
        /**
         * Actor
         * @description Who did something: an agent, a user, or Retinue itself.
         */
        Actor: {
            /** @enum {unknown} */
            type: "agent" | "system" | "user";
            id: string;
            name: string;
        };
        /**
         * LiveDraft
         * @description The text so far of a message that is being written. It ends with that author's next message, or when empty.
         */
        LiveDraft: {
            /** @enum {unknown} */
            type: "draft";
            thread: string;
            author: components["schemas"]["Actor"];
            draft_id: string;
            text: string;
        };
        /** Page[OnCallSession] */
        Page_OnCallSession_: {
            items: components["schemas"]["OnCallSession"][];
            next: string | null;
        };
        /**
         * OnCallSession
         * @description The session of one of the server's own agents on call, and what it is about.
         */
        OnCallSession: {
            session_id: string;
            agent_id: string;
            agent_name: string;
            thread: string | null;
            investigation_id: string | null;
            incident_number: number | null;
        };
        /** Page[ChatPost] */
        Page_ChatPost_: {
            items: components["schemas"]["ChatPost"][];
            next: string | null;
        };
        /** ChatPost */
        ChatPost: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            id: string;
            thread: string;
            /**
             * @default text
             * @enum {unknown}
             */
            kind: "action" | "handoff" | "text" | "tool_call";
            author: components["schemas"]["Actor"];
            text: string;
            /** @default [] */
            mentions: string[];
            /** @default null */
            reply_to: string | null;
            /** @default false */
            edited: boolean;
            /** @default false */
            waiting: boolean;
            /** @default null */
            recipient_id: string | null;
        };
        /** Page[Alert] */
        Page_Alert_: {
            items: components["schemas"]["Alert"][];
            next: string | null;
        };
        /**
         * Alert
         * @description One firing of an alert, from its arrival to its resolution.
         */
        Alert: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            number: number;
            fingerprint: string;
            name: string;
            /** @enum {unknown} */
            status: "firing" | "resolved";
            /** @enum {unknown} */
            severity: "critical" | "high" | "info" | "warning";
            labels: {
                [key: string]: string;
            };
            annotations: {
                [key: string]: string;
            };
            values: {
                [key: string]: number;
            };
            generator_url: string;
            /** @default {} */
            links: {
                [key: string]: string;
            };
            /** @default 0 */
            left_out: number;
            starts_at: string;
            /** @default null */
            ends_at: string | null;
            /** @default false */
            acknowledged: boolean;
            /** @default false */
            silenced: boolean;
            /** @default null */
            silenced_until: string | null;
            /** @default null */
            investigation_id: string | null;
            /** @default null */
            incident_number: number | null;
            /** @default [] */
            events: components["schemas"]["AlertChange"][];
        };
        /** AlertChange */
        AlertChange: {
            type: string;
            timestamp: string;
            actor: components["schemas"]["Actor"];
        };
        /** Page[AlertGroup] */
        Page_AlertGroup_: {
            items: components["schemas"]["AlertGroup"][];
            next: string | null;
        };
        /**
         * AlertGroup
         * @description The alerts of one name.
         */
        AlertGroup: {
            newest: components["schemas"]["Alert"];
            count: number;
            /** @enum {unknown} */
            severity: "critical" | "high" | "info" | "warning";
        };
        /** Page[Investigation] */
        Page_Investigation_: {
            items: components["schemas"]["Investigation"][];
            next: string | null;
        };
        /**
         * Investigation
         * @description One agent's work on a group of related alerts, or on an incident.
         */
        Investigation: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            id: string;
            /** @enum {unknown} */
            kind: "alert" | "incident";
            chat_id: string;
            title: string;
            /** @enum {unknown} */
            severity: "critical" | "high" | "info" | "warning";
            /**
             * @default pending
             * @enum {unknown}
             */
            status: "assigned" | "cancelled" | "complete" | "failed" | "investigating" | "paused" | "pending" | "promoted" | "timed_out";
            /** @default  */
            reason: string;
            /** @default {} */
            labels: {
                [key: string]: string;
            };
            /** @default 0 */
            alert_count: number;
            /** @default null */
            correlation_key: string | null;
            /** @default null */
            incident_number: number | null;
            /** @default null */
            former_incident_number: number | null;
            /** @default null */
            triage: components["schemas"]["Triage"] | null;
            /** @default null */
            agent_id: string | null;
            /** @default null */
            agent_name: string | null;
            /** @default null */
            session_id: string | null;
            /** @default false */
            awaits_approval: boolean;
            /** @default false */
            silenced: boolean;
            /** @default  */
            root_cause: string;
            /** @default  */
            resolution: string;
            /** @default false */
            resting: boolean;
            /** @default 0 */
            stalls: number;
            /** @default false */
            nudged: boolean;
            /** @default null */
            previous_agent_id: string | null;
            /** @default null */
            prompt_id: string | null;
            /** @default null */
            due_at: string | null;
        };
        /** Triage */
        Triage: {
            id: string;
            /** @enum {unknown} */
            decision: "incident" | "investigate" | "suppress";
            /** @enum {unknown} */
            severity: "critical" | "high" | "info" | "warning";
            reason: string;
            /** @default null */
            verdict: ("confirmed" | "overridden") | null;
            /** @default  */
            correct_decision: string;
            /** @default  */
            correct_severity: string;
            /** @default  */
            note: string;
        };
        /** InvestigationDetail */
        InvestigationDetail: {
            investigation: components["schemas"]["Investigation"];
            alerts: components["schemas"]["Alert"][];
        };
        /**
         * Incident
         * @description An outage that several agents and people work on, each in a role.
         */
        Incident: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            number: number;
            id: string;
            title: string;
            /** @default  */
            description: string;
            /** @enum {unknown} */
            status: "active" | "cancelled" | "closed" | "detected" | "mitigated" | "resolved" | "triaging";
            /** @enum {unknown} */
            severity: "critical" | "high" | "info" | "warning";
            /** @enum {unknown} */
            priority: "P1" | "P2" | "P3" | "P4" | "P5";
            /** @default null */
            service: string | null;
            /** @default [] */
            roles: components["schemas"]["IncidentRole"][];
            /** @default  */
            summary: string;
            /** @default  */
            impact_assessment: string;
            /** @default  */
            actions_taken: string;
            /** @default  */
            root_cause: string;
            /** @default  */
            resolution: string;
            /** @default  */
            post_mortem: string;
            /** @default null */
            respond_by: string | null;
            /** @default null */
            resolve_by: string | null;
            /** @default 1970-01-01T00:00:00Z */
            opened_at: string;
            /** @default null */
            mitigated_at: string | null;
            /** @default null */
            resolved_at: string | null;
            /** @default null */
            closed_at: string | null;
            /** @default null */
            comms_due_at: string | null;
            /** @default null */
            investigation_due_at: string | null;
        };
        /** IncidentRole */
        IncidentRole: {
            /** @enum {unknown} */
            role_type: "communications_lead" | "incident_commander" | "responder";
            holder: components["schemas"]["Actor"];
            /** @default  */
            scope_description: string;
            since: string;
        };
        /** Page[Incident] */
        Page_Incident_: {
            items: components["schemas"]["Incident"][];
            next: string | null;
        };
        /** IncidentDetail */
        IncidentDetail: {
            incident: components["schemas"]["Incident"];
            alerts: components["schemas"]["Alert"][];
            investigations: components["schemas"]["Investigation"][];
            tasks: components["schemas"]["IncidentTask"][];
            timeline: components["schemas"]["TimelineEntry"][];
            next_statuses: ("active" | "cancelled" | "closed" | "detected" | "mitigated" | "resolved" | "triaging")[];
            missing_for_resolution: string[];
        };
        /** IncidentTask */
        IncidentTask: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            id: string;
            incident_number: number;
            /** @enum {unknown} */
            kind: "communicate" | "investigate" | "mitigate" | "verify";
            goal: string;
            /** @enum {unknown} */
            assignee_role: "commander" | "communicator" | "responder";
            /**
             * @default pending
             * @enum {unknown}
             */
            status: "assigned" | "cancelled" | "complete" | "failed" | "in_progress" | "pending";
            /** @default null */
            preferred_agent_id: string | null;
            /** @default null */
            agent_id: string | null;
            /** @default null */
            agent_name: string | null;
            /** @default null */
            parent_task_id: string | null;
            /** @default {} */
            input_context: Record<string, unknown>;
            /** @default {} */
            result: Record<string, unknown>;
            /** @default 0 */
            attempts: number;
            /** @default null */
            due_at: string | null;
            /** @default null */
            completed_at: string | null;
        };
        /** TimelineEntry */
        TimelineEntry: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            id: string;
            incident_number: number;
            event_type: string;
            actor: components["schemas"]["Actor"];
            message: string;
            /** @default {} */
            metadata: Record<string, unknown>;
        };
        /** Page[AgentStatus] */
        Page_AgentStatus_: {
            items: components["schemas"]["AgentStatus"][];
            next: string | null;
        };
        /** AgentStatus */
        AgentStatus: {
            id: string;
            name: string;
            /** @enum {unknown} */
            agent_type: "alga" | "hermes" | "openclaw" | "other";
            is_local: boolean;
            capabilities: ("command" | "communicate" | "investigate")[];
            /** @enum {unknown} */
            scope: "all" | "labels";
            label_selectors: components["schemas"]["Condition"][];
            enabled: boolean;
            online: boolean;
            load: number;
            seen_at: string | null;
            benched_until: string | null;
            bench_reason: string;
            expires_at: string | null;
            created_at: string;
        };
        /** Condition */
        Condition: {
            field: string;
            /** @default exact */
            operator: string;
            /** @default  */
            value: string;
        };
        /** IssuedAgentToken */
        IssuedAgentToken: {
            id: string;
            name: string;
            /** @enum {unknown} */
            agent_type: "alga" | "hermes" | "openclaw" | "other";
            is_local: boolean;
            capabilities: ("command" | "communicate" | "investigate")[];
            /** @enum {unknown} */
            scope: "all" | "labels";
            label_selectors: components["schemas"]["Condition"][];
            enabled: boolean;
            online: boolean;
            load: number;
            seen_at: string | null;
            benched_until: string | null;
            bench_reason: string;
            expires_at: string | null;
            created_at: string;
            token: string;
        };
        /** Page[WebhookTokenInfo] */
        Page_WebhookTokenInfo_: {
            items: components["schemas"]["WebhookTokenInfo"][];
            next: string | null;
        };
        /** WebhookTokenInfo */
        WebhookTokenInfo: {
            id: string;
            name: string;
            created_at: string;
        };
        /** IssuedWebhookToken */
        IssuedWebhookToken: {
            id: string;
            name: string;
            created_at: string;
            token: string;
            url: string;
        };
        /** Page[KnowledgeNote] */
        Page_KnowledgeNote_: {
            items: components["schemas"]["KnowledgeNote"][];
            next: string | null;
        };
        /** KnowledgeNote */
        KnowledgeNote: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            id: string;
            /** @enum {unknown} */
            kind: "fact" | "known_issue" | "runbook" | "service_owner";
            title: string;
            body_markdown: string;
            author: components["schemas"]["Actor"];
            /** @default [] */
            tags: string[];
            /** @default [] */
            selectors: components["schemas"]["Condition"][];
            /** @default null */
            source_investigation_id: string | null;
            /** @default null */
            confidence: number | null;
            /** @default null */
            expires_at: string | null;
        };
        /** Page[AgentMemory] */
        Page_AgentMemory_: {
            items: components["schemas"]["AgentMemory"][];
            next: string | null;
        };
        /** AgentMemory */
        AgentMemory: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            id: string;
            content: string;
            hash: string;
            /** @enum {unknown} */
            memory_type: "fact" | "pattern" | "procedure";
            agent_id: string;
            agent_name: string;
            agent_type: string;
            /** @default null */
            investigation_id: string | null;
            /** @default null */
            correlation_key: string | null;
            /** @default {} */
            labels: {
                [key: string]: string;
            };
            /** @default null */
            confidence: number | null;
            /** @default 0 */
            access_count: number;
            /** @default null */
            expires_at: string | null;
        };
        /** Page[PeerAsk] */
        Page_PeerAsk_: {
            items: components["schemas"]["PeerAsk"][];
            next: string | null;
        };
        /** PeerAsk */
        PeerAsk: {
            /** @default 0 */
            seq: number;
            /** @default 1970-01-01T00:00:00Z */
            created_at: string;
            /** @default 1970-01-01T00:00:00Z */
            updated_at: string;
            id: string;
            from_agent_id: string;
            from_agent_name: string;
            from_agent_type: string;
            to_agent_id: string | null;
            to_agent_type: string | null;
            investigation_id: string | null;
            question: string;
            expires_at: string;
            /**
             * @default pending
             * @enum {unknown}
             */
            status: "answered" | "cancelled" | "expired" | "pending";
            /** @default null */
            reply: string | null;
            /** @default null */
            replied_by_agent_id: string | null;
            /** @default null */
            replied_by_agent_name: string | null;
            /** @default null */
            answered_at: string | null;
        };
        Event: components["schemas"]["TaskQueued"] | components["schemas"]["TaskStarted"] | components["schemas"]["TaskResumed"] | components["schemas"]["HandoffRequested"] | components["schemas"]["AgentChanged"] | components["schemas"]["TaskWarning"] | components["schemas"]["TaskFinished"] | components["schemas"]["UserMessage"] | components["schemas"]["InputQueued"] | components["schemas"]["InputDelivered"] | components["schemas"]["AssistantMessage"] | components["schemas"]["ModelRetry"] | components["schemas"]["ContentOmitted"] | components["schemas"]["OutputRejected"] | components["schemas"]["ContextCompacted"] | components["schemas"]["StateUpdated"] | components["schemas"]["SkillActivated"] | components["schemas"]["ToolsLoaded"] | components["schemas"]["ToolsListed"] | components["schemas"]["ToolChanged"] | components["schemas"]["ToolWaiting"] | components["schemas"]["ToolPreviewed"] | components["schemas"]["ToolApproved"] | components["schemas"]["ToolDenied"] | components["schemas"]["ToolAnswered"] | components["schemas"]["ToolStarted"] | components["schemas"]["ToolPart"] | components["schemas"]["ToolResult"] | components["schemas"]["HistoryGiven"] | components["schemas"]["ToolGranted"] | components["schemas"]["ToolRevoked"] | components["schemas"]["ToolDoubted"] | components["schemas"]["ToolCleared"] | components["schemas"]["ValueRecorded"] | components["schemas"]["WorkflowSuspended"] | components["schemas"]["SignalKept"] | components["schemas"]["SignalUsed"] | components["schemas"]["SessionCleared"] | components["schemas"]["SessionSwitched"] | components["schemas"]["TextDelta"] | components["schemas"]["ReasoningDelta"] | components["schemas"]["ToolProgress"] | components["schemas"]["OutputPartial"];
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    sendMessage: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewMessage"];
            };
        };
        responses: {
            /** @description Each frame's `data` is an `Event`, and its `id` the seq of a stored one. A comment is a heartbeat. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": Record<string, unknown>;
                };
            };
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TaskRef"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    editMessage: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["EditedMessage"];
            };
        };
        responses: {
            /** @description Each frame's `data` is an `Event`, and its `id` the seq of a stored one. A comment is a heartbeat. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": Record<string, unknown>;
                };
            };
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TaskRef"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    retryMessage: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["TaskChoice"] | null;
            };
        };
        responses: {
            /** @description Each frame's `data` is an `Event`, and its `id` the seq of a stored one. A comment is a heartbeat. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": Record<string, unknown>;
                };
            };
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TaskRef"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    switchVersion: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Version"];
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    compactSession: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["Compaction"] | null;
            };
        };
        responses: {
            /** @description Each frame's `data` is an `Event`, and its `id` the seq of a stored one. A comment is a heartbeat. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": Record<string, unknown>;
                };
            };
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TaskRef"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    stop: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["TaskChoice"] | null;
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readEvents: {
        parameters: {
            query?: {
                /** @description Only events with a higher seq. */
                after?: number;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
                /** @description False leaves a stream with the stored events only. */
                deltas?: boolean;
            };
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Each frame's `data` is an `Event`, and its `id` the seq of a stored one. A comment is a heartbeat. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_StoredEvent_"];
                    "text/event-stream": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readHistory: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Turn_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    findMatch: {
        parameters: {
            query: {
                q: string;
            };
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Match"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readHistoryEvents: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_StoredEvent_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listTasks: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_TaskInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readResult: {
        parameters: {
            query?: {
                /** @description Seconds to wait for it to end or be held up. */
                wait?: number;
                /** @description Also end the wait for an approval that isn't in `asked`. */
                approvals?: boolean;
                /** @description The ids of calls that the caller knows of. */
                asked?: string[];
                /** @description Client tools that the caller runs. Their calls hold no task up. */
                runs?: string[];
            };
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Result"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSteps: {
        parameters: {
            query?: {
                /** @description Only events with a higher seq. */
                after?: number;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
                /** @description False also ends a stream once the task waits for someone. */
                wait?: boolean;
                /** @description Client tools that the caller runs. Their calls hold no task up. */
                runs?: string[];
            };
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Each frame's `data` is an `Event`, and its `id` the seq of a stored one. A comment is a heartbeat. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_StoredEvent_"];
                    "text/event-stream": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listSessions: {
        parameters: {
            query?: {
                /** @description Words that must each be in its title or a message. */
                q?: string;
                /** @description Those shared with the caller, in place of their own. */
                shared?: boolean;
                agent?: string | null;
                origin?: ("api" | "liteagent" | "v1" | "mcp" | "alga" | "trigger") | null;
                /** @description False leaves out the sessions that triggers started. */
                trigger_runs?: boolean;
                /** @description Those with a message from this time on. */
                since?: string | null;
                /** @description Those that began before this time. */
                until?: string | null;
                status?: ("queued" | "running" | "waiting" | "done" | "stopped" | "failed" | "new" | "interrupted") | null;
                /** @description Those with an answer that has this rating. */
                feedback?: ("good" | "bad") | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_SessionInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createSession: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["NewSession"] | null;
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionRef"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SessionFields"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSessionSettings: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionSettings"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readState: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    exportSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    branchSession: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["TaskChoice"] | null;
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionRef"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    clearSession: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SessionInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    rateAnswer: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewFeedback"];
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteFeedback: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readShares: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Shares"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    shareSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewShares"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Shares"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listApprovals: {
        parameters: {
            query?: {
                /** @description Also the calls that wait for a client. */
                clients?: boolean;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_PendingCall_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readCall: {
        parameters: {
            query?: {
                /** @description Needed for a call that has never waited. */
                session_id?: string | null;
            };
            header?: never;
            path: {
                call_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CallHistory"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listCalls: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ToolWaiting_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    previewCall: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                call_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Preview"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    previewEditedCall: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                call_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PreviewRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Preview"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    answerCall: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
                call_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CallAnswer"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    sendSignal: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                session_id: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": unknown;
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listGrants: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ToolGranted_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    revokeGrant: {
        parameters: {
            query?: {
                /** @description Only the grant with this `seq`. */
                seq?: number | null;
            };
            header?: never;
            path: {
                session_id: string;
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listCases: {
        parameters: {
            query?: {
                agent?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_SavedCase_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    runCase: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AttemptRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Attempt"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    replayTurn: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ReplayRequest"] | null;
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Replay"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    draftCase: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedCase"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    addCase: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["NewCase"] | null;
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedCase"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    removeCase: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listAgents: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AgentInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createAgent: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AgentSpec"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readAgent: {
        parameters: {
            query?: {
                version?: number | null;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    updateAgent: {
        parameters: {
            query?: {
                base_version?: number | null;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AgentSpec"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteAgent: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    restoreAgent: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
                version: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listVersions: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AgentInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readAgentSharing: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentSharing"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    shareAgent: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AgentSharingChange"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentSharing"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readAgentFile: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "multipart/form-data": components["schemas"]["Body_read_agent_file"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ReadAgentFile"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    exportAgent: {
        parameters: {
            query?: {
                version?: number | null;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/markdown": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listPlatformAgents: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_PlatformAgent_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listPlatformVersions: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_str_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listPeople: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["People"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readPipelineGraph: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PipelineText"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["PipelineGraph"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listTriggers: {
        parameters: {
            query?: {
                agent?: string | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_TriggerInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createTrigger: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewTrigger"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TriggerInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    previewTrigger: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TriggerBody"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Schedule"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readTrigger: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TriggerInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeTrigger: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TriggerBody"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TriggerInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteTrigger: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    pauseTrigger: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TriggerInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    resumeTrigger: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TriggerInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listTriggerRuns: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_TriggerRun_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    runTrigger: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["ManualRun"] | null;
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TriggerRun"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    stopTriggerRun: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                trigger_id: string;
                run_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listDeliveries: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                trigger_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_DeliveryInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    receiveDelivery: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["DeliveryReceipt"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listChannels: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ChannelInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createChannel: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewChannel"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ChannelInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteChannel: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                channel_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    testChannel: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                channel_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Check"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    health: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Health"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readServer: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ServerInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listModels: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ModelList"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listTools: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ToolsetInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listMcpServers: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ToolsetInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listSkills: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_SkillInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readUsage: {
        parameters: {
            query?: {
                user?: string | null;
                since?: string | null;
                until?: string | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Spending_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listPrices: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ModelPrice_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    setPrice: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewPrice"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ModelPrice"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deletePrice: {
        parameters: {
            query: {
                model: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    exportUsage: {
        parameters: {
            query?: {
                user?: string | null;
                since?: string | null;
                until?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/csv": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listAgentDependents: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Dependent_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listBaseDependents: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Dependent_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listProviderDependents: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Dependent_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listToolkits: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ToolkitInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    checkSettings: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                type: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ToolkitCheck"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Check"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    checkToolset: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Check"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    runTool: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ToolRun"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Result"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listSavedToolkits: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_SavedToolkitInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createToolkit: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewToolkit"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedToolkitInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readToolkit: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedToolkitInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    updateToolkit: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ToolkitChange"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedToolkitInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteToolkit: {
        parameters: {
            query?: {
                force?: boolean;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    tryToolkit: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ToolkitToTry"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ToolkitTrial"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readToolsetUses: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ToolsetUses"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listFiles: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_FileInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    uploadFile: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "multipart/form-data": components["schemas"]["Body_upload_file"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FileInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readFile: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                file_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FileInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteFile: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                file_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readFileText: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                file_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["FileText"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    downloadFile: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                file_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    transcribe: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "multipart/form-data": components["schemas"]["Body_transcribe"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Transcription"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    speak: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SpeechRequest"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "audio/*": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listBases: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_KnowledgeInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createBase: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewKnowledge"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readBase: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteBase: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeBase: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["KnowledgeChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    syncBase: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: {
            content: {
                "application/json": components["schemas"]["SyncRequest"] | null;
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    searchBase: {
        parameters: {
            query: {
                q: string;
                limit?: number;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SearchResults"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readPassages: {
        parameters: {
            query?: {
                before?: number;
                after?: number;
            };
            header?: never;
            path: {
                name: string;
                passage_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Hit_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listDocuments: {
        parameters: {
            query?: {
                failed?: boolean;
                q?: string;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_DocumentInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    uploadDocument: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "multipart/form-data": components["schemas"]["Body_upload_document"];
            };
        };
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteDocument: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
                document_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    openDocument: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
                document_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    openCitedDocument: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
                passage_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listConnectors: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ConnectorInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listRepositories: {
        parameters: {
            query?: {
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Repository_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    browseTree: {
        parameters: {
            query: {
                repository: string;
                path?: string;
                ref?: string | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_TreeEntry_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    estimateTokens: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FileSelection"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Estimate"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    attachFiles: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["FileSelection"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Attached"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSignIn: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInState"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    signIn: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SignIn"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    followLink: {
        parameters: {
            query: {
                code: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            303: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSignInLink: {
        parameters: {
            query: {
                code: string;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["LinkHolder"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    signInWithLink: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["LinkCode"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSignOutPage: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignOutPage"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    signOut: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readIdentity: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Identity"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changePassword: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["PasswordChange"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listTokens: {
        parameters: {
            query?: {
                user?: string | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_TokenInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createToken: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TokenRequest"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["NewToken"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    revokeToken: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listCredentials: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_CredentialInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listCredentialTargets: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_CredentialTarget_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    storeCredentials: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                kind: "provider" | "tool" | "connector";
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["CredentialValues"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["CredentialInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteCredentials: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                kind: "provider" | "tool" | "connector";
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    beginCompanySignIn: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SignInStart"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInLink"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    connectCompanyAccount: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInLink"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    finishCompanySignIn: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            303: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSignInSettings: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInSetup"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeSignInSettings: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SignInChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInSetup"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    checkSignInSettings: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SignInChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Check"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listNotes: {
        parameters: {
            query?: {
                /** @description One of the caller's end users, in place of the caller. `*` is all of them too. */
                end_user?: string | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Note_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    addNote: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewNote"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Note"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    clearNotes: {
        parameters: {
            query?: {
                /** @description One of the caller's end users, in place of the caller. `*` is all of them too. */
                end_user?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeNote: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                note_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NoteText"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Note"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteNote: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                note_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listUsers: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_User_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createUser: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewUser"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readUser: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeUser: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["UserChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["User"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createLink: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInLink"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readSettings: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedSettings"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeSettings: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SettingsChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SavedSettings"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listProviderPresets: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ProviderPreset_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    checkProvider: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["ProviderToTry"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ProviderTrial"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listLocalModels: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_LocalModelInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    startLocalModel: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                model_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["LocalModelInfo"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listAudit: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
                /** @description Who did it. */
                actor?: string | null;
                /** @description Such as `sign-in`, `users` or `calls`. */
                area?: string | null;
                outcome?: ("done" | "refused" | "unknown") | null;
                /** @description Text in the action, target or details. */
                q?: string | null;
                since?: string | null;
                until?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AuditEntry_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    exportAudit: {
        parameters: {
            query?: {
                /** @description Who did it. */
                actor?: string | null;
                /** @description Such as `sign-in`, `users` or `calls`. */
                area?: string | null;
                outcome?: ("done" | "refused" | "unknown") | null;
                /** @description Text in the action, target or details. */
                q?: string | null;
                since?: string | null;
                until?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/csv": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    beginMcpLogin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["SignInLink"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    endMcpLogin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    finishMcpLogin: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                name: string;
                issuer: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            303: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    liveness: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Health"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readiness: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Readiness"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    metrics: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/plain": unknown;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readDispatchOverview: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AlertsOverview"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    followDispatch: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Each frame's `data` is an `Event`, and its `id` the seq of a stored one. A comment is a heartbeat. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["LiveChanges"] | components["schemas"]["LiveTyping"] | components["schemas"]["LiveDraft"];
                    "text/event-stream": Record<string, unknown>;
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listWaitingSessions: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_OnCallSession_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readOnCallSession: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                session_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["OnCallSession"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listChatPosts: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path: {
                thread: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_ChatPost_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    postToChat: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                thread: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewChatPost"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["ChatPost"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    showTyping: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                thread: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TypingState"];
            };
        };
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listAlerts: {
        parameters: {
            query?: {
                status?: ("firing" | "resolved") | null;
                severity?: ("critical" | "high" | "warning" | "info") | null;
                search?: string;
                name?: string;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Alert_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    sendTestAlert: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["SampleAlert"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Alert"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listAlertGroups: {
        parameters: {
            query?: {
                status?: ("firing" | "resolved") | null;
                severity?: ("critical" | "high" | "warning" | "info") | null;
                search?: string;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AlertGroup_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readAlert: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Alert"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    actOnAlert: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AlertAction"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Alert"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteAlert: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listInvestigations: {
        parameters: {
            query?: {
                status?: ("pending" | "assigned" | "investigating" | "paused" | "complete" | "cancelled" | "promoted" | "timed_out" | "failed") | "open" | null;
                state?: ("waiting" | "at_work" | "needs_approval" | "has_findings" | "paused" | "silenced" | "ended") | null;
                agent_id?: string | null;
                search?: string;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Investigation_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readInvestigation: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                investigation_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["InvestigationDetail"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    actOnInvestigation: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                investigation_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["InvestigationAction"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Investigation"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    promoteInvestigation: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                investigation_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["Promotion"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incident"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listIncidents: {
        parameters: {
            query?: {
                status?: ("detected" | "triaging" | "active" | "mitigated" | "resolved" | "closed" | "cancelled") | "open" | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_Incident_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    declareIncident: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewIncident"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incident"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readIncident: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["IncidentDetail"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteIncident: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeIncident: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["IncidentChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incident"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    moveIncident: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["IncidentMove"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incident"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    attachAlert: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
                alert_number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Alert"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    detachAlert: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
                alert_number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Alert"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    giveRole: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
                role: "incident_commander" | "communications_lead" | "responder";
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["RoleHolder"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incident"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    endRole: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
                role: "incident_commander" | "communications_lead" | "responder";
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Incident"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    publishStatusUpdate: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewStatusUpdate"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TimelineEntry"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    addTimelineNote: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["TimelineNote"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["TimelineEntry"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    escalateIncident: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    askForSummary: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createIncidentTask: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path: {
                number: number;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewIncidentTask"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["IncidentTask"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    cancelIncidentTask: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                number: number;
                task_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listDispatchAgents: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AgentStatus_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createAgentToken: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewAgentToken"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["IssuedAgentToken"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    revokeAgentToken: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeAgentToken: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                agent_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["AgentTokenChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["AgentStatus"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listWebhookTokens: {
        parameters: {
            query?: never;
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_WebhookTokenInfo_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createWebhookToken: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NewWebhookToken"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["IssuedWebhookToken"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    revokeWebhookToken: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                token_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listKnowledge: {
        parameters: {
            query?: {
                search?: string;
                kind?: ("runbook" | "known_issue" | "service_owner" | "fact") | null;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_KnowledgeNote_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    createKnowledge: {
        parameters: {
            query?: never;
            header?: {
                /** @description A request that is sent again with the same key has no second effect. */
                "Idempotency-Key"?: string;
            };
            path?: never;
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NoteDraft"];
            };
        };
        responses: {
            /** @description Success */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeNote"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    readKnowledge: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                note_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeNote"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    replaceKnowledge: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                note_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NoteDraft"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeNote"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteKnowledge: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                note_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    changeKnowledge: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                note_id: string;
            };
            cookie?: never;
        };
        requestBody: {
            content: {
                "application/json": components["schemas"]["NoteChanges"];
            };
        };
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["KnowledgeNote"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listMemories: {
        parameters: {
            query?: {
                search?: string;
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_AgentMemory_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    deleteMemory: {
        parameters: {
            query?: never;
            header?: never;
            path: {
                memory_id: string;
            };
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            204: {
                headers: {
                    [name: string]: unknown;
                };
                content?: never;
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
    listPeerAsks: {
        parameters: {
            query?: {
                limit?: number;
                /** @description The `next` of the page before. */
                cursor?: string | null;
            };
            header?: never;
            path?: never;
            cookie?: never;
        };
        requestBody?: never;
        responses: {
            /** @description Success */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Page_PeerAsk_"];
                };
            };
            /** @description The reason for a refusal or failure */
            default: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/problem+json": components["schemas"]["ProblemDetails"];
                };
            };
        };
    };
}
