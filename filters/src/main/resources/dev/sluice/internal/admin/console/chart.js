// Admitted, refused and shed requests for each second.

// The gateway forgets ten seconds at once, so the very start of the five minutes would show as no traffic.
const SECONDS = 285;
const colour = name => () => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const faint = name => () => `${colour(name)()}26`;
const line = (label, name) => ({ label, stroke: colour(name), fill: faint(name), width: 2, points: { show: false } });
const axis = more => ({ stroke: colour('--quiet'), ticks: { show: false }, grid: { stroke: colour('--track'), width: 1 }, ...more });
const clock = time => new Date(time * 1000).toLocaleTimeString([], { hour: '2-digit', minute: '2-digit' });
const compact = new Intl.NumberFormat(undefined, { notation: 'compact' });

let plot;

function create(element) {
  const size = () => ({ width: element.clientWidth, height: 190 });
  plot = new uPlot({
    ...size(),
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_, least, most) => [0, Math.max(5, most * 1.1)] } },
    axes: [
      axis({ incrs: [60, 120], space: 80, size: 30, values: (_, times) => times.map(clock) }),
      axis({ size: 44, values: (_, counts) => counts.map(count => compact.format(count)) }),
    ],
    series: [
      { label: 'Time', value: (_, time) => (time ? new Date(time * 1000).toLocaleTimeString() : '--') },
      line('Admitted', '--accent'),
      line('Refused', '--bad'),
      line('Shed', '--shed'),
    ],
  }, [[], [], [], []], element);
  new ResizeObserver(() => plot.setSize(size())).observe(element);
}

export function draw(element, seconds, lastSecond) {
  if (!plot) create(element);
  const byTime = new Map(seconds.map(second => [second.time, second]));
  const times = Array.from({ length: SECONDS }, (_, index) => lastSecond - SECONDS + 1 + index);
  const counts = kind => times.map(time => byTime.get(time)?.[kind] ?? 0);
  const shed = seconds.some(second => second.shed > 0) ? counts('shed') : times.map(() => null);
  plot.setData([times, counts('admitted'), counts('refused'), shed]);
}
