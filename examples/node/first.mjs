import { Hotrow, SoldOut } from "hotrow";

const urls = process.env.HOTROW_URL ?? "http://127.0.0.1:7411";
const shop = new Hotrow({ urls, apiKey: process.env.HOTROW_API_KEY });

try {
  const order = { id: "order-81", items: [{ key: 7n, quantity: 2 }], holdMs: 600_000 };
  const hold = await shop.pool("products").reserve(order);
  console.log(hold.state); // held
  console.log((await hold.confirm()).state); // confirmed
} catch (error) {
  if (!(error instanceof SoldOut)) throw error;
  console.log(`only ${error.items[0].available} left`);
}
