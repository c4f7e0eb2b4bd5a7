import "@fontsource-variable/inter/wght.css";
import "./styles/base.css";
import "./styles/kit.css";
import "./styles/shell.css";
import "./styles/chat.css";
import "./styles/prose.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { App } from "./app/App";
import { root } from "./app/client";
import { queries } from "./app/queries";
import { applyTheme } from "./app/theme";

applyTheme();
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router base={root.pathname.slice(0, -1)}>
      <App />
    </Router>
  </QueryClientProvider>,
);
