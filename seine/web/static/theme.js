// The switch between light and dark. The choice is a cookie, so that pages without scripts get it too.

const root = document.documentElement;
const YEAR_S = 365 * 24 * 3600;

document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  root.dataset.theme = theme;
  // Choosing what the system has goes back to following the system.
  document.cookie = `seine-theme=${theme}; path=/; samesite=lax; max-age=${theme === system ? 0 : YEAR_S}`;
});
