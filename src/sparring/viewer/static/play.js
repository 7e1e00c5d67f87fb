"use strict";
// The page sets the pace: it asks for one step at a time, so a hidden tab pauses the game.
(() => {
  const REST_MILLISECONDS = 1200; // On the last frame of a game, and on the first of the next.
  const NAMES = { ArrowLeft: "left", ArrowRight: "right", ArrowDown: "down", ArrowUp: "up", " ": "space" };
  const ARROWS = ["left", "right", "down", "up"];

  const data = JSON.parse(document.getElementById("play-data").textContent);
  const [toggle, again, status, record, clock] = ["play", "again", "status", "record", "step"].map(
    (name) => document.querySelector(`[name=${name}]`),
  );
  const painter = new Painter(document.querySelector("canvas"), data);
  const period = 1000 / data.steps_per_second;
  const used = new Set(data.keys.flatMap((key) => (key === "arrows" ? ARROWS : [key])));
  const held = new Set();
  const tapped = new Set(); // A tap between two steps still counts.
  let [before, now, arrived] = [null, null, 0];
  let [running, waiting, due] = [false, false, 0];

  function show(state, isNew) {
    [before, now, arrived] = [!isNew ? now : null, state, performance.now()];
    due = state.outcome || isNew ? arrived + REST_MILLISECONDS : Math.max(due + period, arrived);
    clock.value = `step ${state.step}`;
    record.value = `won ${state.wins}, drawn ${state.draws}, lost ${state.losses}`;
    document.querySelectorAll("[name=payoff]").forEach((output, side) => (output.value = figure(state.payoffs[side])));
    if (running) status.value = state.outcome ?? (isNew ? "Get ready." : "");
  }

  async function ask(route, keys = []) {
    waiting = true;
    try {
      const headers = { "Content-Type": "application/json" };
      const reply = await fetch(route, { method: "POST", headers, body: JSON.stringify({ keys }) });
      if (!reply.ok) throw new Error(await reply.text());
      show(await reply.json(), route === "restart");
    } catch (error) {
      run(false);
      status.value = error instanceof TypeError ? "The server has stopped." : error.message;
    }
    waiting = false;
  }

  function run(on) {
    [running, due] = [on, 0];
    toggle.textContent = on ? "Pause" : "Play";
    status.value = on ? "" : "Paused. Press Enter to go on.";
  }

  function tick(time) {
    if (running && !waiting && time >= due) {
      ask(now.outcome ? "restart" : "step", [...new Set([...held, ...tapped])]);
      tapped.clear();
    }
    const share = (performance.now() - arrived) / period;
    painter.draw(before && share < 1 ? painter.between(before.frame, now.frame, share) : now.frame);
    requestAnimationFrame(tick);
  }

  const keyOf = ({ key }) => NAMES[key] ?? key.toLowerCase();
  addEventListener("keydown", (event) => {
    const key = keyOf(event);
    if (event.ctrlKey || event.metaKey || event.altKey || !(used.has(key) || key === "enter")) return;
    event.preventDefault();
    if (key === "enter") return event.repeat || run(!running);
    held.add(key);
    tapped.add(key);
  });
  addEventListener("keyup", (event) => held.delete(keyOf(event)));
  addEventListener("blur", () => {
    held.clear();
    if (running) run(false);
  });
  toggle.addEventListener("click", () => run(!running));
  again.addEventListener("click", () => ask("restart"));
  painter.ringed = data.agent;
  show(data.state, true);
  requestAnimationFrame(tick);
})();
