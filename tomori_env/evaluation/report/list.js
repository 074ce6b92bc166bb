"use strict";

const COLUMNS = {
  Case: (episode) => episode.name,
  Reward: (episode) => episode.reward,
  F1: (episode) => episode.scores.graph_f1,
  "Err. red.": (episode) => episode.scores.error_reduction,
  Progress: (episode) => episode.scores.edit_progress,
};
const FILTERS = {
  form: (episode) => [episode.form],
  family: (episode) => episode.families,
  kind: (episode) => [episode.kind],
  outcome: ({ scores, ended }) => [
    scores.graph_f1 === 1 ? "graph matches" : "graph differs",
    ...(scores.valid === 0 ? ["invalid"] : []),
    ...(scores.edit_progress > 1.5 ? ["excess"] : []),
    ...(ended === "delivered" ? [] : [`out of ${ended}`]),
  ],
};

let episodes = [];
let order = { column: "Case", sign: 1 };
let chosen = null;

function choose(episode) {
  find("#list tr.chosen")?.classList.remove("chosen");
  episode.element.classList.add("chosen");
  chosen = episode.name;
  const src = `episodes/${encodeURIComponent(chosen)}.js`;
  document.body.append(html("script", { src, onload: ({ target }) => target.remove() }));
}

function listRow(episode) {
  const open = () => {
    history.replaceState(null, "", `#${episode.name}`);
    choose(episode);
  };
  const onkeydown = ({ key }) => key === "Enter" && open();
  const facts = html("small", {}, [episode.case, ...episode.families].join(" · "));
  const scores = Object.values(COLUMNS).slice(1);
  const cells = scores.map((value) => html("td", {}, figure(value(episode))));
  const about = html("td", {}, html("div", {}, episode.request), facts);
  return html("tr", { tabindex: 0, onclick: open, onkeydown }, about, cells);
}

function passes(episode) {
  const words = find("#search").value.trim().toLowerCase();
  const fits = ({ name, value }) => !value || FILTERS[name](episode).includes(value);
  const text = `${episode.name} ${episode.request}`.toLowerCase();
  return text.includes(words) && [...document.querySelectorAll("#filters select")].every(fits);
}

function inOrder(first, second) {
  const [a, b] = [first, second].map(COLUMNS[order.column]);
  if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
  return order.sign * ((a > b) - (a < b));
}

function showList() {
  const shown = episodes.filter(passes).sort(inOrder);
  const rows = html("tbody", {});
  for (const episode of shown) rows.append(episode.element);
  find("#list tbody").replaceWith(rows);
  find("#count").textContent = `${shown.length} of ${episodes.length} episodes`;
  for (const heading of document.querySelectorAll("#list th")) {
    const direction = order.sign > 0 ? "ascending" : "descending";
    heading.setAttribute("aria-sort", heading.textContent === order.column ? direction : "none");
  }
}

function showRun(run) {
  const { summary } = run;
  episodes = run.episodes;
  const progress = progressPlot(episodes, Object.keys(summary.by_form));
  filled(find("#plots"), {}, [formsPlot(summary), progress, familiesPlot(summary)]);
  for (const [name, values] of Object.entries(FILTERS)) {
    const options = [...new Set(episodes.flatMap(values))].sort().map((v) => html("option", {}, v));
    const any = html("option", { value: "" }, `Any ${name}`);
    find("#filters").append(html("select", { name, "aria-label": name }, any, options));
  }
  for (const column of Object.keys(COLUMNS)) {
    const onclick = () => {
      order = { column, sign: order.column === column ? -order.sign : 1 };
      showList();
    };
    find("#list thead tr").append(html("th", {}, html("button", { onclick }, column)));
  }
  find("#filters").addEventListener("input", showList);
  for (const episode of episodes) episode.element = listRow(episode);
  showList();
  const linked = episodes.find(({ name }) => name === decodeURIComponent(location.hash.slice(1)));
  choose(linked ?? episodes[0]);
  linked?.element.scrollIntoView({ block: "center" });
}
