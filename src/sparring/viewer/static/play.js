"use strict";
// The page sets the pace: it asks for one step at a time, so a hidden tab pauses the game.
(() => {
  const READY_MILLISECONDS = 1200; // On the first frame of a game in real time.
  const NAMES = { ArrowLeft: "left", ArrowRight: "right", ArrowDown: "down", ArrowUp: "up", " ": "space" };
  const ARROWS = ["left", "right", "down", "up"];

  const data = JSON.parse(document.getElementById("play-data").textContent);
  const [toggle, again, result, status, facts, record, clock] = [
    "play", "again", "result", "status", "facts", "record", "step",
  ].map((name) => document.querySelector(`[name=${name}]`));
  const canvas = document.querySelector("canvas");
  const painter = new Painter(canvas, data);
  const period = 1000 / data.steps_per_second;
  const used = new Set(data.keys.flatMap((key) => (key === "arrows" ? ARROWS : [key])));
  const held = new Set();
  const tapped = new Set(); // A tap between two steps still counts.
  let [before, now, arrived, click] = [null, null, 0, null];
  let [running, requests, due, queue] = [data.takes_turns, 0, 0, Promise.resolve()];

  function show(state, isNew) {
    const wasRefused = !isNew && state.is_their_turn && state.step === now.step;
    [before, now, arrived] = [isNew || data.takes_turns ? null : now, state, performance.now()];
    const pause = isNew && !data.takes_turns ? READY_MILLISECONDS : period;
    due = isNew || data.takes_turns ? arrived + pause : Math.max(due + period, arrived);
    clock.value = `step ${state.step}`;
    facts.value = state.status;
    result.value = state.result ?? "";
    record.value = `won ${state.wins}, drawn ${state.draws}, lost ${state.losses}`;
    document.querySelectorAll("[name=payoff]").forEach((output, side) => (output.value = figure(state.payoffs[side])));
    if (state.result) run(false);
    else if (data.takes_turns) status.value = wasRefused ? "That move is not allowed." : state.is_their_turn ? "Your move." : "";
    else if (running) status.value = isNew ? "Get ready." : "";
  }

  // Requests go one after another, so that a late step cannot overwrite a new game.
  function ask(route, move = {}) {
    requests++;
    queue = queue.then(async () => {
      try {
        const [headers, body] = [{ "Content-Type": "application/json" }, JSON.stringify({ page: data.page, ...move })];
        const reply = await fetch(route, { method: "POST", headers, body });
        if (!reply.ok) throw new Error(await reply.text());
        const state = await reply.json();
        if (route === "restart") [now, running] = [state, true];
        show(state, route === "restart");
        label();
      } catch (error) {
        run(false);
        status.value = error instanceof TypeError ? "The server has stopped." : error.message;
      }
      requests--;
    });
  }

  const label = () => (toggle.textContent = running ? "Pause" : "Play");
  function run(on) {
    [running, due, click] = [on, 0, null];
    tapped.clear();
    label();
    status.value = now.result ? `${now.outcome}\nPress Enter to play again.` : on ? "" : "Paused. Press Enter to go on.";
  }

  function proceed() {
    if (now.result) ask("restart");
    else run(data.takes_turns || !running);
  }

  function tick(time) {
    const isDue = now.is_their_turn ? tapped.size || click : time >= due;
    if (running && !requests && isDue) {
      ask("step", { keys: [...new Set([...(data.takes_turns ? [] : held), ...tapped])], click });
      tapped.clear();
      click = null;
    }
    const share = (performance.now() - arrived) / period;
    painter.draw(before && share < 1 ? painter.between(before.frame, now.frame, share) : now.frame);
    requestAnimationFrame(tick);
  }

  // On a layout without Latin letters, a key goes by its place.
  function keyOf({ key, code }) {
    const place = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
    return NAMES[key] ?? (place && !/^[a-z0-9]$/i.test(key) ? place : key).toLowerCase();
  }
  const listens = () => running && (now.is_their_turn || !data.takes_turns);

  addEventListener("keydown", (event) => {
    const key = keyOf(event);
    if (event.ctrlKey || event.metaKey || event.altKey || !(used.has(key) || key === "enter")) return;
    if (event.target.matches("button") && ["enter", "space"].includes(key)) return;
    event.preventDefault();
    if (key === "enter") return event.repeat || proceed();
    held.add(key);
    if (listens() && !event.repeat) tapped.add(key);
  });
  addEventListener("keyup", (event) => held.delete(keyOf(event)));
  addEventListener("blur", () => {
    held.clear();
    if (running && !data.takes_turns) run(false);
  });
  canvas.addEventListener("click", (event) => (click = listens() ? painter.pointAt(event) : null));
  for (const [button, act] of [[toggle, proceed], [again, () => ask("restart")]]) {
    button.addEventListener("click", () => {
      button.blur(); // Or the game's own keys would press it again.
      act();
    });
  }
  painter.ringed = data.agent;
  status.value = "Press Enter to start.";
  show(data.state, true);
  requestAnimationFrame(tick);
})();
