"use strict";
(() => {
  const STEPS_PER_SECOND = 8;
  const SHORTEST_SECONDS = 2.5; // A hand of poker has three steps.
  const LONGEST_SECONDS = 45;

  const data = JSON.parse(document.getElementById("replay-data").textContent);
  const viewer = document.querySelector(".viewer");
  const [play, scrub, clock, match, episode, speed, outcome, agent] = [
    "play", "scrub", "step", "match", "episode", "speed", "outcome", "agent",
  ].map((name) => viewer.querySelector(`[name=${name}]`));
  const canvas = viewer.querySelector("canvas");
  const painter = new Painter(canvas, data);
  const inspector = new Inspector(viewer, data);

  let current = null; // The episode on show.
  let position = 0; // In frames, with a fraction while playing.
  let inspected = null; // The frame that the panel shows.
  let animation = null;
  let loads = 0;

  const lastFrame = () => current.frames.length - 1;
  const write = (name, texts) =>
    viewer.querySelectorAll(`[name=${name}]`).forEach((output, side) => (output.value = texts[side]));

  const bytes = (base64) => new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))]);
  async function unpack(packed, index) {
    const text = bytes(packed).stream().pipeThrough(new DecompressionStream("gzip"));
    const chosen = (await new Response(text).json())[index];
    const pictures = chosen.frames.flat().filter(([kind]) => kind === "Picture");
    for (const shape of pictures) shape[1] = await createImageBitmap(bytes(shape[1]));
    return chosen;
  }

  function draw() {
    if (!current) return;
    const { frames, steps, payoffs } = current;
    const frame = Math.floor(position);
    painter.ringed = agent.selectedIndex;
    painter.draw(painter.between(frames[frame], frames[frame + 1], position - frame));
    if (frame === inspected) return;
    inspected = scrub.value = frame;
    clock.value = `step ${steps[frame]} of ${steps.at(-1)}`;
    write("payoff", payoffs[frame].map(figure));
    inspector.show(current, frame, agent.selectedIndex);
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = null;
    play.textContent = "Play";
  }

  function start() {
    if (position >= lastFrame()) position = 0;
    const natural = current.steps.at(-1) / STEPS_PER_SECOND;
    const seconds = Math.min(Math.max(natural, SHORTEST_SECONDS), LONGEST_SECONDS);
    let before = null;
    const advance = (now) => {
      const share = ((now - (before ?? now)) / 1000 / seconds) * speed.value;
      before = now;
      position = Math.min(position + share * lastFrame(), lastFrame());
      draw();
      if (position < lastFrame()) animation = requestAnimationFrame(advance);
      else pause();
    };
    animation = requestAnimationFrame(advance);
    play.textContent = "Pause";
  }

  async function load(thenStart) {
    const [chosen, ticket] = [data.matches[match.selectedIndex], ++loads];
    if (episode.length !== chosen.count) {
      episode.replaceChildren(...Array.from({ length: chosen.count }, (_, i) => new Option(i + 1)));
    }
    const unpacked = await unpack(chosen.episodes, episode.selectedIndex);
    if (ticket !== loads) return;
    pause();
    [current, position, inspected] = [unpacked, 0, null];
    const [kind, image] = current.frames.flat()[0] ?? [];
    if (kind === "Picture") painter.setPlane([0, 0, image.width, image.height]);
    viewer.classList.toggle("own-colours", kind === "Picture");
    viewer.inert = false;
    canvas.hidden = !kind;
    viewer.querySelector(".no-picture").hidden = Boolean(kind);
    scrub.max = lastFrame();
    outcome.value = current.outcome;
    write("seat", chosen.players);
    draw();
    if (thenStart) start();
  }

  function select(index) {
    agent.selectedIndex = index;
    agent.closest(".panel").className = `panel ${agent.selectedOptions[0].parentElement.className}`;
    inspected = null;
    draw();
  }

  play.addEventListener("click", () => (animation === null ? start() : pause()));
  scrub.addEventListener("input", () => {
    pause();
    position = scrub.valueAsNumber;
    draw();
  });
  for (const choice of [match, episode]) choice.addEventListener("change", () => load(true));
  agent.addEventListener("change", () => select(agent.selectedIndex));
  canvas.addEventListener("click", (click) => select(painter.agentAt(click) ?? agent.selectedIndex));
  document.addEventListener("click", ({ target }) => {
    const cell = target.closest("[data-match]");
    if (!cell) return;
    match.selectedIndex = cell.dataset.match;
    history.pushState(null, "", "#replay"); // So that Back returns to the table.
    viewer.scrollIntoView();
    load(true);
  });
  load(false);
})();
