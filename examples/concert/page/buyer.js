// One buyer's way through the sale: the queue, a hold and the payment.

const reasons = {
  sold_out: "The concert is sold out.",
  limit_reached: "You have your two seats already.",
  not_admitted: "Your turn is over.",
  wrong_state: "Your hold has ended.",
  no_cookie: "This shop needs cookies.",
};

const find = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let ticket = "";
let deadline = 0;

class Refusal extends Error {}

// Every route is idempotent, so a request that gets no answer is sent again.
async function call(route) {
  for (;;) {
    const request = { method: "POST", body: JSON.stringify({ ticket }) };
    const response = await fetch(`/api/${route}`, request).catch(() => null);
    const isAnswered = response !== null && response.status < 500;
    find("#offline").hidden = isAnswered;
    if (isAnswered) {
      const body = await response.json();
      if (!response.ok) throw new Refusal(body.code);
      return body;
    }
    await sleep(1000 + Math.random() * 2000);
  }
}

function show(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
}

function showSeats(id, labels) {
  const lines = labels.map((label) => `Row ${label.replace("-", ", seat ")}`);
  find(`#${id} .seats`).textContent = lines.join("\n");
  show(id);
}

function showEnd(reason) {
  find("#reason").textContent = reason;
  show("ended");
}

function showCountdown() {
  const seconds = Math.max(Math.floor((deadline - Date.now()) / 1000), 0);
  const text = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  for (const element of document.querySelectorAll(".countdown")) element.textContent = text;
}

function countDownTo(time) {
  deadline = Date.parse(time);
  showCountdown();
}

function roughly(ms) {
  return ms < 90000 ? `${Math.ceil(ms / 1000)} s` : `${Math.round(ms / 60000)} min`;
}

async function queue() {
  let place = await call("poll");
  while (place.state === "waiting") {
    find("#position").textContent = place.position.toLocaleString("en");
    find("#wait").textContent = roughly(place.wait_ms);
    show("queue");
    await sleep(place.poll_ms);
    place = await call("poll");
  }
  ticket = place.ticket;
  countDownTo(place.expires_at);
  show("choose");
}

async function start() {
  const seats = await call("seats");
  if (seats.length > 0) return showSeats("paid", seats);
  await queue();
}

const labelsOf = (order) => order.items.map((line) => line.key);

async function hold() {
  const order = await call("hold");
  countDownTo(order.expires_at);
  showSeats("held", labelsOf(order));
}

async function pay() {
  showSeats("paid", labelsOf(await call("pay")));
}

async function giveUp() {
  await call("give-up");
  showEnd("You have given your seats up.");
}

// A buyer who is refused leaves the room, so that the next can come in.
async function run(step) {
  const buttons = document.querySelectorAll("button");
  for (const button of buttons) button.disabled = true;
  try {
    await step();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    await call("give-up").catch(() => null);
    showEnd(reasons[error.message] ?? "Something went wrong.");
  } finally {
    for (const button of buttons) button.disabled = false;
  }
}

for (const [id, step] of Object.entries({ hold, pay, "give-up": giveUp, again: start })) {
  find(`#${id}`).addEventListener("click", () => run(step));
}
setInterval(showCountdown, 500);
run(start);
