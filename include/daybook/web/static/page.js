// Fills each panel from its own route. The server renders and escapes all HTML.

const REFRESH_MS = 10000;
const latestRequest = new WeakMap();

async function load(panel, source = panel.dataset.source) {
  const request = Symbol();
  latestRequest.set(panel, request);
  panel.dataset.source = source;
  let html, problem;
  try {
    const reply = await fetch(source);
    if (reply.status === 401) problem = "Your login has expired. Reload the page.";
    else if (reply.headers.get("content-type")?.startsWith("text/html")) html = await reply.text();
    else if (reply.status < 500) problem = (await reply.json()).detail;
    else problem = "This panel failed. See the API server's log.";
  } catch {
    problem = "Airflow does not answer. Check that it is running.";
  }
  if (latestRequest.get(panel) !== request) return;
  if (problem) panel.replaceChildren(Object.assign(document.createElement("p"), { className: "problem", textContent: problem }));
  else panel.innerHTML = html;
}

// Inside Airflow's UI the page is a frame, and takes its theme from the window around it.
function followTheme() {
  if (parent === window) return;
  const outer = parent.document.documentElement;
  const apply = () => (document.documentElement.className = outer.classList.contains("dark") ? "dark" : "light");
  new MutationObserver(apply).observe(outer, { attributeFilter: ["class"] });
  apply();
}

async function refresh() {
  if (document.hidden) return;
  const successes = () => [...document.querySelectorAll("[data-job]")].map((job) => job.dataset.succeeded).join();
  const before = successes();
  await load(document.getElementById("jobs"));
  if (successes() !== before) document.querySelectorAll("section > [data-source]").forEach((panel) => load(panel));
}

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a");
  if (link?.dataset.panel) {
    event.preventDefault();
    await load(document.getElementById(link.dataset.panel), link.href);
    document.querySelector("dialog").showModal();
  } else if (link && "airflow" in link.dataset && parent !== window) {
    // The frame may not navigate the window around it, but may hand the address to Airflow's router.
    event.preventDefault();
    parent.history.pushState(null, "", new URL(link.getAttribute("href"), location.href));
    parent.dispatchEvent(new PopStateEvent("popstate"));
  }
});

document.addEventListener("change", (event) => event.target.form?.requestSubmit());

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.panel) return;
  event.preventDefault();
  load(document.getElementById(form.dataset.panel), `${form.action}?${new URLSearchParams(new FormData(form))}`);
});

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-source]").forEach((panel) => load(panel));
  setInterval(refresh, REFRESH_MS);
});

followTheme();
