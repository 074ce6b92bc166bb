"use strict";

const STATES = { before: "Before", reference: "Reference", delivered: "Delivery" };
const SCORES = {
  graph_f1: "Graph F1",
  param_accuracy: "Param. match",
  gain_accuracy: "Gain match",
  error_reduction: "Error reduction",
  edit_progress: "Edit progress",
  mert_direction: "MERT direction",
};

// One element plays every clip, so a switch keeps the position, the volume and the controls.
function player({ clips, span_s: [start, end] }) {
  const audio = html("audio", { controls: "", loop: "", preload: "metadata" });
  let place = null; // Where to go on from, while a clip loads.
  audio.addEventListener("loadedmetadata", () => {
    if (!place) return;
    audio.currentTime = place.time;
    if (place.playing) audio.play().catch(() => {}); // The next switch may interrupt it.
    place = null;
  });
  const choose = (chosen) => {
    if (audio.src) place ??= { time: audio.currentTime, playing: !audio.paused };
    audio.src = `audio/${clips[chosen]}`;
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === chosen);
  };
  const buttons = Object.keys(clips).map((state) =>
    html("button", { class: state, value: state, onclick: () => choose(state) }, STATES[state]),
  );
  choose("before");
  const note = `${figure(start, 0)}–${figure(end, 0)} s · keys 1, 2, 3`;
  const switches = html("div", { class: "switch" }, buttons);
  return html("div", { class: "player" }, switches, audio, html("span", { class: "note" }, note));
}

document.addEventListener("keydown", ({ key, target }) => {
  if (target.matches("input, select")) return;
  document.querySelectorAll(".switch button")["123".indexOf(key)]?.click();
});

function graph(state, { nodes, links }) {
  const entry = (kind) => ([text, verdict]) =>
    html("li", { class: `${kind} ${verdict}` }, html("span", {}, text), html("em", {}, verdict));
  const entries = [...nodes.map(entry("node")), ...links.map(entry("link"))];
  const body = entries.length ? html("ul", {}, entries) : html("p", { class: "note" }, "No edit.");
  return html("div", { class: "graph" }, html("h3", {}, `${STATES[state]}'s edit graph`), body);
}

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1));

function toolCall(call) {
  let given = call.function?.arguments ?? {};
  try {
    if (typeof given === "string") given = JSON.parse(given);
  } catch {} // Broken arguments are shown as they came.
  const program = given?.code ?? given?.command;
  const text = asText(program ?? given);
  return [html("b", {}, String(call.function?.name)), text !== "{}" && html("pre", {}, text)];
}

function message({ role, content, reasoning_content, reasoning, tool_calls }) {
  const thought = reasoning_content ?? reasoning;
  const text = asText(content ?? "");
  const lines = text.split("\n");
  const folded = role === "system" || (role !== "assistant" && lines.length > 4);
  const summary = () => html("summary", {}, lines[0].slice(0, 90), " …");
  const body = [
    thought && html("pre", { class: "thought" }, asText(thought)),
    text && (folded ? html("details", {}, summary(), html("pre", {}, text)) : html("pre", {}, text)),
    (tool_calls ?? []).map(toolCall),
  ];
  const who = html("span", { class: "role" }, String(role));
  return html("div", { class: "message", "data-role": role }, who, html("div", {}, body));
}

function showDetails({ name, row, request, history, project, failures, messages, graphs, sound }) {
  if (name !== chosen) return; // Another case was chosen while this one loaded.
  const scores = Object.keys(SCORES).filter((key) => key in row.scores);
  const pill = (text, value) => html("span", { class: "pill" }, text, html("b", {}, figure(value)));
  const warnings = [
    row.scores.valid === 0 && "The delivery's audio is invalid.",
    sound?.problem,
    row.terms.allowed === 0 && "It changes something unasked that the excerpts cannot hear.",
    row.ended !== "delivered" && `It ran out of ${row.ended}, and was scored as it stood.`,
    ...failures.map((text) => `Recovered from: ${text}`),
  ];
  const link = html("a", { href: `../${project.split("/").map(encodeURIComponent).join("/")}` }, ".rpp");
  const facts = [name, ...row.families, row.kind, row.difficulty, ""].join(" · ");
  const earlier = history.map((text) => html("li", {}, text));
  const parts = [
    html("p", { class: "note" }, facts, link),
    html("h2", {}, request),
    earlier.length > 0 &&
      html("details", {}, html("summary", {}, "Earlier requests"), html("ol", {}, earlier)),
    html("p", {}, pill("Reward", row.reward), scores.map((key) => pill(SCORES[key], row.scores[key]))),
    warnings.filter(Boolean).map((text) => html("p", { class: "warning" }, text)),
    sound && [player(sound), html("div", { class: "pair" }, spectrumPlots(sound))],
    html("div", { class: "pair" }, Object.entries(graphs).map((entry) => graph(...entry))),
    html("h3", {}, `Transcript: ${row.steps} steps, ${row.tool_calls} tool calls`),
    messages.map(message),
  ];
  find("#details").replaceChildren(html("div", { "data-name": name }, parts));
  find("#details").scrollTop = 0;
}
