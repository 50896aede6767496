import { itemsById, setAvailable } from "./api.js";
import { addToCart, availability, crumbs, hueOf } from "./cards.js";
import { facts, h, load } from "./dom.js";
import { count, price, titleOf } from "./format.js";
import { confirmAsAdmin } from "./keys.js";
import { optionsPanel } from "./options.js";
import { link } from "./session.js";
import { drawShelves } from "./shelves.js";

const SHELVES = ["together", "similar", "alternatives"];

export async function itemView(shop, { id = "" }) {
  const item = (await itemsById([id])).get(id);
  if (!item) throw new Error(`The catalog has no item “${id}”.`);
  const shelves = h("div.shelves");
  const subjects = SHELVES.map((shelf) => ({ shelf, item_id: item.item_id }));
  const refresh = () => load(shelves, () => drawShelves(shop, subjects));
  await refresh();
  return h("div.workbench", product(item), optionsPanel(shop, refresh), shelves);
}

function product(item) {
  const { title, category, brand, price: cost, available, ...others } = item.columns;
  const initial = [...titleOf(item)][0].toUpperCase();
  return h(
    "section.panel.product",
    { "--hue": hueOf(item) },
    h("div.tile", { "aria-hidden": "true" }, initial),
    h(
      "div.about",
      crumbs("Category", "Catalog", category, (path) => link("", { category: path })),
      h("h1", titleOf(item), " ", availability(item)),
      facts([
        cost != null && ["Price", price(cost)],
        brand != null && ["Brand", brand],
        ["Id", item.item_id],
        ["Customers", count(item.customers)],
        ["Tier", item.tier || "added since the build"],
        ...Object.entries(others).map(([name, value]) => [name, String(value)]),
      ]),
    ),
    h(
      "div.actions",
      h("button.primary", { onclick: () => addToCart(item) }, "Add to cart"),
      item.available ? hideButton(item) : showButton(item),
    ),
  );
}

function adminButton(action) {
  return h("button", { id: "availability", onclick: () => confirmAsAdmin(action) }, action.button);
}

function hideButton(item) {
  return adminButton({
    title: "Hide this item?",
    consequence: `${titleOf(item)} will leave every shelf at once, for all shoppers.`,
    button: "Hide",
    act: () => setAvailable(item.item_id, false),
    done: `${titleOf(item)} is hidden`,
  });
}

function showButton(item) {
  const despite = item.hidden ? "" : ", although the last build found it unavailable";
  return adminButton({
    title: "Show this item?",
    consequence: `${titleOf(item)} will be recommended to all shoppers${despite}.`,
    button: item.hidden ? "Unhide" : "Make available",
    act: () => setAvailable(item.item_id, true),
    done: `${titleOf(item)} can be recommended`,
  });
}
