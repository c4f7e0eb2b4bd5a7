import { createContext } from "react";

/** The session that is shown, and whether this user may act in it. */
export const Chat = createContext({ id: "", isOwn: false });
