"use strict";
(() => {
  const STEPS_PER_SECOND = 10;
  const SHORTEST_SECONDS = 2.5; // A hand of poker has three steps.
  const LONGEST_SECONDS = 30;

  const data = JSON.parse(document.getElementById("replay-data").textContent);
  const viewer = document.querySelector(".viewer");
  const [play, scrub, clock, match, episode, speed, outcome] = [
    "play", "scrub", "step", "match", "episode", "speed", "outcome",
  ].map((name) => viewer.querySelector(`[name=${name}]`));
  const canvas = viewer.querySelector("canvas");
  const pen = canvas.getContext("2d");
  const [left, bottom, right, top] = data.frame;

  let scale = 1; // CSS pixels for one unit of the game's plane.
  let position = 0; // In frames, with a fraction while playing.
  let animation = null;

  const toX = (x) => (x - left) * scale;
  const toY = (y) => (top - y) * scale;
  const current = () => data.matches[match.selectedIndex].episodes[episode.selectedIndex];
  const lastFrame = () => current().frames.length - 1;

  function begin(colour) {
    pen.fillStyle = pen.strokeStyle = data.colours[colour] ?? data.colours.neutral;
    pen.lineWidth = 1.5;
    pen.beginPath();
  }

  // Each takes the fields of the shape of that name in games/shapes.py, in their order.
  const painters = {
    Circle(x, y, radius, colour, filled) {
      begin(colour);
      pen.arc(toX(x), toY(y), Math.max(radius * scale, 1), 0, 2 * Math.PI);
      if (filled) pen.fill();
      else pen.stroke();
    },
    Bar(x, y, width, height, colour, share) {
      begin(colour);
      const corner = [toX(x - width / 2), toY(y + height / 2)];
      pen.globalAlpha = 0.2;
      pen.fillRect(...corner, width * scale, height * scale);
      pen.globalAlpha = 1;
      pen.fillRect(...corner, Math.min(Math.max(share, 0), 1) * width * scale, height * scale);
    },
    Line(x, y, endX, endY, colour) {
      begin(colour);
      pen.moveTo(toX(x), toY(y));
      pen.lineTo(toX(endX), toY(endY));
      pen.stroke();
    },
    Label(x, y, text, colour) {
      begin(colour);
      Object.assign(pen, { strokeStyle: "white", lineWidth: 3, lineJoin: "round" });
      pen.strokeText(text, toX(x), toY(y));
      pen.fillText(text, toX(x), toY(y));
    },
  };

  function draw() {
    const { frames, steps } = current();
    const frame = Math.floor(position);
    pen.clearRect(0, 0, toX(right) + 1, toY(bottom) + 1);
    for (const [kind, ...fields] of frames[frame]) painters[kind](...fields);
    scrub.value = frame;
    clock.value = `step ${steps[frame]} of ${steps.at(-1)}`;
  }

  function resize() {
    const width = canvas.clientWidth;
    scale = width / (right - left);
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(toY(bottom) * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `500 ${Math.max(11, width / 38)}px ${getComputedStyle(canvas).fontFamily}`;
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    draw();
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = null;
    play.textContent = "Play";
  }

  function start() {
    if (position >= lastFrame()) position = 0;
    const natural = current().steps.at(-1) / STEPS_PER_SECOND;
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

  function load() {
    pause();
    position = 0;
    scrub.max = lastFrame();
    outcome.value = current().outcome;
    viewer.querySelectorAll("[name=seat]").forEach((seat, side) => {
      seat.value = data.matches[match.selectedIndex].players[side];
    });
    draw();
  }

  play.addEventListener("click", () => (animation === null ? start() : pause()));
  scrub.addEventListener("input", () => {
    pause();
    position = scrub.valueAsNumber;
    draw();
  });
  for (const choice of [match, episode]) {
    choice.addEventListener("change", () => {
      load();
      start();
    });
  }
  addEventListener("resize", resize);
  viewer.style.setProperty("--aspect", (right - left) / (top - bottom));
  load();
  resize();
})();
