// Shows the login or the page that the address names.

import { History } from "./data/history.js";
import { logOut, onSessionChange, userName } from "./data/session.js";
import { h } from "./lib/dom.js";
import { groupPage } from "./pages/group.js";
import { groupsPage } from "./pages/groups.js";
import { loginPage } from "./pages/login.js";
import { modulesPage } from "./pages/modules.js";
import { nodesPage } from "./pages/nodes.js";
import { overviewPage } from "./pages/overview.js";
import { topicPage } from "./pages/topic.js";
import { topicsPage } from "./pages/topics.js";
import { brand, shell } from "./ui/shell.js";
import { restoreTheme } from "./ui/theme.js";
import { emptyState, pageHead } from "./ui/widgets.js";

/**
 * @typedef {object} Visit
 * @property {AbortSignal} signal Ends when the user leaves the page.
 * @property {History} history
 * @property {string[]} parts What the route's pattern captured.
 */

/** @typedef {(visit: Visit) => Node[]} Page */

/** Addresses hold ids, as the API would take a name such as "7" for one.
 * @type {[RegExp, Page][]} */
const routes = [
  [/^\/?$/, overviewPage],
  [/^\/topics$/, topicsPage],
  [/^\/topics\/(\d+)\/(\d+)(?:\/(partitions|groups|settings))?$/, topicPage],
  [/^\/groups$/, groupsPage],
  [/^\/groups\/(\d+)\/(\d+)\/(\d+)$/, groupPage],
  [/^\/nodes$/, nodesPage],
  [/^\/modules$/, modulesPage],
  [/^/, () => [pageHead("Not found"), emptyState("search", "The console has no such page.")]],
];

/** @param {string} name @param {AbortSignal} login */
function showConsole(name, login) {
  const history = new History();
  const frame = shell(name, history, login, leave);
  let visit = new AbortController();
  const navigate = () => {
    visit.abort();
    visit = new AbortController();
    const path = location.hash.slice(1);
    for (const [pattern, page] of routes) {
      const match = pattern.exec(path);
      if (match) return frame.show(path, page({ signal: visit.signal, history, parts: match.slice(1) }));
    }
  };
  document.body.replaceChildren(frame.element);
  addEventListener("hashchange", navigate, { signal: login });
  login.addEventListener("abort", () => visit.abort());
  navigate();
}

let login = new AbortController();

function leave() {
  login.abort();
  document.title = "Galgo";
  document.body.replaceChildren(h("main", { class: "login" }, brand(), h("p", { class: "muted", role: "status" }, "Logging out…")));
  logOut();
}

/** @param {string} notice Why the user is asked to log in. */
function show(notice) {
  login.abort();
  login = new AbortController();
  const name = userName();
  if (name !== null) return showConsole(name, login.signal);
  document.body.replaceChildren(loginPage(notice));
  document.querySelector("input")?.focus();
}

restoreTheme();
onSessionChange(show);
show("");
