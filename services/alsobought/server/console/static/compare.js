// One shelf in `index` mode beside the same in `exact` mode.

import { shelves } from "./api.js";
import { itemLink } from "./cards.js";
import { badge, dialog, empty, h, load } from "./dom.js";
import { duration, figure, percent } from "./format.js";

const LEAST_K = 10;
const TIE = 1e-6;
// Caps and fallbacks would hide what the search itself found.
const BARE = { fallbacks: false, max_per_category: 0, max_per_brand: 0, explain: false };

export function openComparison(title, query) {
  const body = h("div.stack");
  dialog(`${title}: index vs exact`, body).classList.add("wide");
  load(body, () => comparison({ ...query, ...BARE, k: Math.max(query.k, LEAST_K) }));
}

async function comparison(query) {
  const answers = await shelves(
    "batch",
    ["index", "exact"].map((mode) => ({ ...query, mode })),
  );
  const failed = answers.find((answer) => answer.error);
  if (failed) throw new Error(failed.error.message);
  const [index, exact] = answers.map(({ items }) => items.filter((i) => i.reason !== "pinned"));
  if (!exact.length) return empty("No item has a positive score, so there is nothing to find.");
  const { found, missed, weaker } = compare(index, exact);
  const verdict = `The index found ${found} of the true top ${exact.length}`;
  return [
    h("p", h("b", `${verdict}: recall ${percent(found / exact.length)}.`), " Ties count as found."),
    h(
      "div.sides",
      side("index", answers[0], index, (item) => weaker.has(item) && badge("stand-in", "warn")),
      side("exact", answers[1], exact, (item) => missed.has(item) && badge("missed", "bad")),
    ),
    h("p.muted", "Your filters and novelty apply. Pins, caps and fallbacks do not."),
  ];
}

/** As recall is defined for the tiers: a result counts if its score reaches the last exact one. */
function compare(index, exact) {
  const bar = exact.at(-1).score * (1 - TIE);
  const weaker = new Set(index.filter((item) => item.score < bar));
  const found = Math.min(index.length - weaker.size, exact.length);
  const absent = exact.filter((item) => !index.some((other) => other.item_id === item.item_id));
  return { found, weaker, missed: new Set(absent.slice(0, exact.length - found)) };
}

function side(mode, { path, micros }, items, markOf) {
  const row = (item) =>
    h("li", h("span", itemLink(item), " ", markOf(item)), h("span.number", figure(item.score)));
  return h(
    "section",
    { "aria-label": mode },
    h("h3", mode, " ", h("small", `${path} · ${duration(micros)}`)),
    h("ol.ranking", items.map(row)),
  );
}
