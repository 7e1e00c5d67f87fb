"use strict";
// Shows one agent at one moment. Names come from users, so they only ever become text nodes.
class Inspector {
  static SOME = 24; // Of a longer field, only so many numbers are written out.
  static COLUMNS = 12; // A head with more choices, and no names for them, is drawn as columns.

  constructor(root, replay) {
    Object.assign(this, { root, replay });
  }

  show(episode, frame, index) {
    const moments = episode.agents;
    this.root.querySelector(".left-out").hidden = moments !== null;
    this.root.querySelector(".inside").hidden = moments === null;
    if (moments === null) return;
    const [agent, now] = [this.replay.agents[index], moments[frame][index]];
    const fill = (name, ...children) =>
      this.root.querySelector(`[data-part=${name}]`).replaceChildren(...children);
    fill("choice", ...this.choice(agent, now));
    fill("value", ...this.value(now));
    fill("terms", this.terms(episode, frame, index));
    fill("view", ...(now.view ? this.view(agent.parts, [...now.view]) : ["It is out of the game."]));
  }

  value({ action, kind, value }) {
    if (!action) return ["None at this step."];
    if (value == null) return [kind ? "This snapshot keeps no critic." : "A script has none."];
    const about = kind === "Q-values" ? "its Q-value for this choice" : "the discounted reward that its critic expects";
    return [tag("b", figure(value)), " ", tag("small", about)];
  }

  choice(agent, { action, kind, ratings }) {
    if (!action) return ["It does not act at this step."];
    const heads = agent.heads.map((i) => this.replay.heads[i]);
    return heads
      .filter((head) => head.counts_for?.includes(action[0]) ?? true)
      .flatMap((head) => {
        const name = (i) => head.names[i] ?? `${i}`;
        const choices = [...Array(head.size).keys()];
        if (!head.discrete) {
          const numbers = action.slice(head.action, head.action + head.size);
          return [tag("h5", head.name), Inspector.push(head, numbers) ?? gauges(head, numbers)];
        }
        const taken = action[head.action];
        const title = tag("h5", `${head.name}: ${name(taken)} `, tag("small", kind ?? ""));
        if (!ratings) return [title];
        const rated = ratings.slice(head.output, head.output + head.size);
        const text = (value) => (kind === "Q-values" ? figure(value) : `${(100 * value).toFixed(1)}%`);
        const legal = choices.filter((i) => rated[i] !== null);
        const rows = legal.map((i) => [name(i), rated[i], text(rated[i]), i === taken]);
        const isLong = rows.length > Inspector.COLUMNS && !head.names.length;
        return [title, isLong ? columns(rows) : bars(rows, kind === "Q-values" ? 0 : 1)];
      });
  }

  // An arrow, for two numbers, or for strengths that are named after the directions.
  static push({ names, low, high }, numbers) {
    const [left, right, down, up] = ["left", "right", "down", "up"].map((name) => names.indexOf(name));
    if (Math.min(left, right, down, up) >= 0) {
      return arrow(numbers[right] - numbers[left], numbers[up] - numbers[down], high[right]);
    }
    return numbers.length === 2 && low.every((x, i) => x === -high[i]) ? arrow(...numbers, high[0], names) : null;
  }

  terms({ agents, steps }, frame, index) {
    const earned = agents.map((moment) => moment[index].earned);
    const span = frame && steps[frame] - steps[frame - 1];
    const rows = this.replay.terms.flatMap((name, term) => {
      if (!earned.some((amounts) => amounts[term])) return [];
      const total = earned.slice(0, frame + 1).reduce((sum, amounts) => sum + amounts[term], 0);
      return [[name, figure(earned[frame][term]), figure(total)]];
    });
    return rows.length ? table(["term", span > 1 ? `last ${span} steps` : "last step", "so far"], rows) : "It earns nothing in this game.";
  }

  view(parts, numbers) {
    const take = ({ size }) => numbers.splice(0, size);
    const written = (values) =>
      values.slice(0, Inspector.SOME).map(figure).join(", ") + (values.length > Inspector.SOME ? ", …" : "");
    const rows = parts.flatMap((part) => {
      if (!part.fields) return part.size ? [[part.name, written(take(part))]] : [];
      return [...Array(part.count).keys()].map((unit) => {
        const fields = part.fields.map((field) => [field.name, take(field)]);
        const set = fields.filter(([, values]) => values.some(Boolean));
        const text = set.map(([name, values]) => `${name}\u00a0${written(values)}`).join(" · ");
        return [part.count > 1 ? `${part.name} ${unit}` : part.name, text || "all 0"];
      });
    });
    return [table(null, rows)];
  }
}

function tag(name, ...children) {
  const element = document.createElement(name);
  element.append(...children);
  return element;
}

function table(header, rows) {
  const row = ([first, ...rest]) => tag("tr", tag("th", first), ...rest.map((cell) => tag("td", cell)));
  const head = header ? [tag("thead", tag("tr", ...header.map((cell) => tag("th", cell))))] : [];
  return tag("table", ...head, tag("tbody", ...rows.map(row)));
}

// Rows are [name, value, text, whether it was chosen]. Bars start at 0, and `reach` is a full one.
function bars(rows, reach) {
  const values = rows.map((row) => row[1]);
  const [low, high] = [Math.min(0, ...values), Math.max(reach, ...values)];
  const percent = (length) => `${(100 * length) / (high - low || 1)}%`;
  const lines = rows.map(([name, value, text, chosen]) => {
    const bar = tag("i");
    Object.assign(bar.style, { marginLeft: percent(Math.min(value, 0) - low), width: percent(Math.abs(value)) });
    const line = tag("div", tag("span", name), tag("span", bar), tag("span", text));
    line.classList.toggle("chosen", Boolean(chosen));
    return line;
  });
  return Object.assign(tag("div", ...lines), { className: "bars" });
}

function arrow(x, y, reach, names = []) {
  const [dx, dy] = [x / reach, -y / reach];
  const barb = (turn) => `M${dx} ${dy}l${0.3 * Math.cos(turn)} ${0.3 * Math.sin(turn)}`;
  const back = Math.atan2(-dy, -dx);
  const picture = Object.assign(tag("div"), { className: "arrow" });
  const path = `M0 0L${dx} ${dy}${x || y ? barb(back + 0.5) + barb(back - 0.5) : ""}`;
  picture.innerHTML = `<svg viewBox="-1.2 -1.2 2.4 2.4" role="img" aria-label="Its direction"><circle r="1"/><path d="${path}"/></svg>`;
  picture.append(tag("span", `${names[0] ?? "x"} ${figure(x)}, ${names[1] ?? "y"} ${figure(y)}`, tag("br"), tag("small", "as the agent sees the field")));
  return picture;
}

// Each number as a mark between its bounds.
function gauges({ names, low, high }, numbers) {
  const lines = numbers.map((value, i) => {
    const mark = tag("i");
    mark.style.marginLeft = `${(97 * (value - low[i])) / (high[i] - low[i] || 1)}%`;
    const track = Object.assign(tag("span", mark), { className: "track" });
    return tag("div", tag("span", names[i] ?? `${i}`), track, tag("span", figure(value)));
  });
  return Object.assign(tag("div", ...lines), { className: "bars" });
}

function columns(rows) {
  const values = rows.map((row) => row[1]);
  const [low, high] = [Math.min(0, ...values), Math.max(...values)];
  const sticks = rows.map(([name, value, text, chosen]) => {
    const stick = Object.assign(tag("i"), { title: `${name}: ${text}`, className: chosen ? "chosen" : "" });
    stick.style.height = `${(100 * (value - low)) / (high - low || 1)}%`;
    return stick;
  });
  return Object.assign(tag("div", ...sticks), { className: "sticks" });
}
