function chase(next, at) {
  for (let i = 0; i < 100000; i++)
    at = next[at];
  return at;
}

const next = new Int32Array(1 << 22).map((_, i) => (Math.imul(i, 1664525) + 1013904223) & 0x3fffff);
let at = 0;
for (let round = 0; round < 20000; round++) {
  at = chase(next, at);
  if (round == 20)
    require("fs").writeSync(1, "ready\n");
}
