function amount(value, unit) {
  return `${Number(value.toPrecision(3)).toLocaleString("en")} ${unit}`;
}

function row(work, ours, beside, ratio, target, met) {
  console.log(`| ${[work, ours, beside, ratio, target && `${target}: ${met ? "met" : "MISSED"}`].join(" | ")} |`);
}

export function heading() {
  console.log("| Work | acpmux | Beside | Ratio | Target |\n| --- | --- | --- | --- | --- |");
}

export function atMost(limit, work, ours, otherName, other, unit = "ms") {
  const ratio = ours / other;
  row(
    work,
    amount(ours, unit),
    `${otherName}: ${amount(other, unit)}`,
    `${ratio.toFixed(2)}x`,
    limit && `at most ${limit}x`,
    ratio <= limit,
  );
}

export function faster(factor, work, ours, otherName, other) {
  const ratio = other / ours;
  row(
    work,
    amount(ours, "ms"),
    `${otherName}: ${amount(other, "ms")}`,
    `${ratio.toFixed(1)}x faster`,
    `at least ${factor}x`,
    ratio >= factor,
  );
}

export function under(limit, work, ours, unit) {
  row(work, amount(ours, unit), "", "", `under ${limit} ${unit}`, ours < limit);
}

export function figure(work, ours, unit) {
  row(work, amount(ours, unit), "", "", "");
}
