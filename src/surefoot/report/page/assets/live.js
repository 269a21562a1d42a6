// Keeps the dashboard up to date, and leaves alone what has not changed.

const sent = new WeakMap();
let version = "";

async function ask(path, query = {}) {
  const token = new URLSearchParams(location.search).get("token");
  const reply = await fetch(`${path}?${new URLSearchParams({ ...query, token })}`);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

detailOf = (id) => ask(`/trials/${id}`);

// The server has escaped every text in `html`. A chart moves into its new section, and so keeps its zoom.
function patch(holder, html) {
  const parts = [...Object.assign(document.createElement("template"), { innerHTML: html }).content.children];
  const old = new Map([...holder.children].map((part) => [part.id, part]));
  const focused = holder.contains(document.activeElement) && document.activeElement.getAttribute("href");
  parts.forEach((part, at) => {
    const [before, markup] = [old.get(part.id), part.outerHTML];
    old.delete(part.id);
    if (before && sent.get(before) === markup) return;
    sent.set(part, markup);
    const [drawn, empty] = [before?.querySelector(".chart"), part.querySelector(".chart")];
    if (drawn && empty) {
      drawn.style.height = empty.style.height;
      empty.replaceWith(drawn);
    }
    const [was, now] = [before?.querySelector("[data-close-up]"), part.querySelector("[data-close-up]")];
    if (was && now) now.checked = was.checked;
    if (before) retire(before, part);
    else holder.insertBefore(part, holder.children[at] ?? null);
  });
  old.forEach((part) => retire(part));
  if (focused && !holder.contains(document.activeElement)) {
    holder.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
  drawCharts(holder);
}

function retire(part, ...successor) {
  part.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
  part.replaceWith(...successor);
}

async function refresh() {
  const { page, running, version: latest } = await ask("/changes", { since: version });
  version = latest;
  if (page) {
    const before = JSON.stringify(listed.get(asked()));
    Object.assign(shown, page);
    listTrials();
    patch(byId("page"), page.html);
    if (before !== JSON.stringify(listed.get(asked()))) showTrial();
  }
  Object.assign(shown.charts, running.charts);
  patch(byId("now"), running.html);
}

// A slow reply means a large study, so the next question waits longer and the runs keep the machine.
async function follow() {
  const began = performance.now();
  try {
    if (!document.hidden) await refresh();
    byId("offline").hidden = true;
  } catch (error) {
    Object.assign(byId("offline"), { hidden: false, textContent: `Not up to date: ${error.message}. Trying again.` });
  }
  setTimeout(follow, Math.min(15000, Math.max(1000, 4 * (performance.now() - began))));
}

libraryLoaded.then(follow);
