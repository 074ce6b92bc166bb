"use strict";

const [WIDTH, HEIGHT] = [400, 200];
const [LEFT, RIGHT, TOP, BOTTOM] = [36, WIDTH - 10, 10, HEIGHT - 24];

const scale = (low, high, from, to) => (value) =>
  from + ((value - low) / (high - low)) * (to - from);

const label = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);

const box = (x, y, width, height, attributes, tip) =>
  svg("rect", { x, y, width, height, ...attributes }, tip && svg("title", {}, tip));

const grid = (y, ticks) =>
  ticks.map((tick) => [
    svg("line", { class: tick ? "grid" : "axis", x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
    label(LEFT - 6, y(tick) + 4, String(tick), "end"),
  ]);

function plot(title, keys, marks, height = HEIGHT) {
  const legend = keys.map(([name, text]) => html("span", { class: `key ${name}` }, text));
  const attributes = { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": title };
  const caption = html("figcaption", {}, html("h3", {}, title), legend);
  return html("figure", {}, caption, svg("svg", attributes, marks));
}

function formsPlot(summary) {
  const titles = {
    reward: "Reward",
    graph_f1: "Graph F1",
    param_accuracy: "Param. match",
    error_reduction: "Error reduction",
  };
  const names = Object.keys(titles).filter((name) => name in summary.overall);
  const forms = Object.keys(summary.by_form);
  const y = scale(0, 1, BOTTOM, TOP);
  const slot = (RIGHT - LEFT) / names.length;
  const width = Math.min(26, (0.75 * slot) / forms.length);
  const groups = names.map((name, at) => {
    const middle = LEFT + slot * (at + 0.5);
    const bars = forms.map((form, place) => {
      const value = summary.by_form[form][name];
      if (value === undefined) return null;
      const x = middle + width * (place - forms.length / 2);
      const [low, high] = (summary.intervals.by_form[form][name] ?? [value, value]).map(y);
      const top = y(Math.max(value, 0));
      return [
        box(x + 1, top, width - 2, BOTTOM - top, { class: form }, `${form}: ${figure(value, 3)}`),
        svg("path", { class: "whisker", d: `M${x + width / 2} ${low}V${high}` }),
      ];
    });
    return [bars, label(middle, HEIGHT - 6, titles[name])];
  });
  const keys = forms.map((form) => [form, form]);
  return plot("Scores, with 95% intervals", keys, [grid(y, [0, 0.25, 0.5, 0.75, 1]), groups]);
}

function progressPlot(episodes, forms) {
  const [first, last, step] = [-0.6, 2.6, 0.2]; // Bins end at 0.5 and 1.5, as the range does.
  const heard = episodes.filter((episode) => "edit_progress" in episode.scores);
  if (!heard.length) return null;
  const bins = Map.groupBy(heard, ({ scores }) =>
    Math.round(Math.min(Math.max(scores.edit_progress, first), last) / step),
  );
  const most = 2 * Math.ceil(Math.max(...[...bins.values()].map((bin) => bin.length)) / 2);
  const x = scale(first - step / 2, last + step / 2, LEFT, RIGHT);
  const y = scale(0, most, BOTTOM, TOP);
  const bars = [...bins].map(([at, bin]) => {
    let stacked = 0;
    return forms.map((form) => {
      const count = bin.filter((episode) => episode.form === form).length;
      stacked += count;
      const size = [x(step) - x(0) - 2, y(0) - y(count)];
      return box(x((at - 0.5) * step) + 1, y(stacked), ...size, { class: form }, `${form}: ${count}`);
    });
  });
  const ticks = [[first, "≤ −0.6"], [0, "0"], [1, "1 = reference"], [2, "2"], [last, "≥ 2.6"]];
  return plot("Episodes by edit progress", [["range", "in range"]], [
    box(x(0.5), TOP, x(1.5) - x(0.5), BOTTOM - TOP, { class: "range" }),
    grid(y, [0, most / 2, most]),
    bars,
    ticks.map(([tick, text]) => label(x(tick), HEIGHT - 6, text)),
  ]);
}

function familiesPlot(summary) {
  const forms = Object.keys(summary.by_form);
  const families = Object.entries(summary.by_family_and_form);
  const [left, top] = [84, 20];
  const [width, height] = [(RIGHT - left) / forms.length, Math.max(18, 176 / families.length)];
  const rows = families.map(([family, own], row) => {
    const y = top + row * height;
    const cells = forms.map((form, column) => {
      const [x, value] = [left + column * width, own[form]?.reward];
      const shade = { class: "heat", "fill-opacity": 0.04 + 0.56 * Math.max(value ?? 0, 0) };
      return [
        box(x + 1, y + 1, width - 2, height - 2, shade),
        svg("g", { class: "strong" }, label(x + width / 2, y + height / 2 + 4, figure(value))),
      ];
    });
    return [label(left - 8, y + height / 2 + 4, family, "end"), cells];
  });
  const heads = forms.map((form, column) => label(left + (column + 0.5) * width, 12, form));
  return plot("Reward by family", [], [heads, rows], top + families.length * height + 4);
}

function spectrumPlots({ bands_hz: bands, change_db: changes }) {
  const largest = Math.max(...Object.values(changes).flat(2).map(Math.abs));
  const reach = [0.1, 0.2, 0.5, 1, 2, 4, 6, 12, 24, 48].find((db) => db >= largest) ?? 100;
  const position = scale(Math.log(bands[0]), Math.log(bands.at(-1)), LEFT, RIGHT);
  const x = (hz) => position(Math.log(hz));
  const y = scale(-reach, reach, 130, TOP);
  const ticks = [[50, "50"], [200, "200"], [1000, "1k"], [4000, "4k"], [14000, "14 kHz"]];
  const keys = [["reference", "reference"], ["delivered", "delivery"]];
  return ["Left", "Right"].map((side, channel) => {
    const lines = Object.entries(changes).map(([state, levels]) => {
      const points = levels[channel].map((db, band) => `${x(bands[band])},${y(db)}`).join(" ");
      return svg("polyline", { class: state, points });
    });
    const levels = grid(y, [-reach, -reach / 2, 0, reach / 2, reach]);
    const marks = [levels, lines, ticks.map(([hz, text]) => label(x(hz), 148, text))];
    return plot(`${side}: change in dB`, keys, marks, 154);
  });
}
