// The console follows the system's colours, until the user picks the others.

const storageKey = "galgo.theme";
const root = document.documentElement;

export function restoreTheme() {
  try {
    root.dataset.theme = localStorage.getItem(storageKey) ?? "";
  } catch {
    // Storage is blocked, so nothing was picked.
  }
}

export function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "" : other;
  try {
    localStorage.setItem(storageKey, root.dataset.theme);
  } catch {
    // The choice lasts until the page is loaded again.
  }
}
