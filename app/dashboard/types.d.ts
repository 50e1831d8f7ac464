// What the scripts get from hotrow and from Chart.js. A figure that could not be read is null.

interface Overview {
  version: string;
  demo: boolean;
  role: "read" | "write" | "admin";
  time: string;
  stats_read_at: string | null;
  sources: string[];
  points: Point[];
  hot_keys: HotKey[];
  stores: Store[];
  troubles: Trouble[];
  failing_tasks: { source: string; name: string }[];
  pools: Pool[];
  counters: Counter[];
  rooms: { name: string; waiting: number | null; inside: number | null; capacity: number }[];
  limits: { name: string; allowed: number | null; refused: number | null }[];
  // Each is null when it is not configured.
  locks: HeldLock[] | null;
  jobs: Job[] | null;
  topics: Topic[] | null;
}

interface Point {
  time_ms: number;
  done: number;
  refused: number;
  failed: number;
  from_kafka: number;
  p50_ms: number | null;
  p99_ms: number | null;
  batch_size: number | null;
}

interface HotKey {
  source: string;
  key: string;
  requests: number;
}

interface Store {
  name: string;
  up: boolean;
  down_since: string | null;
}

interface Trouble {
  source: string;
  since: string;
  reason: string;
}

interface Pool {
  name: string;
  has_composite_key: boolean;
  holds: number | null;
  rows: PoolRow[] | null;
}

interface PoolRow {
  key: string;
  available: string | null;
  row: string | null; // the included columns, as JSON text
}

interface Reservation {
  id: string;
  state: string;
  user: string | null;
  items: { key: unknown; quantity: unknown }[];
  created_at: string | null;
}

interface ReservationPage {
  reservations: Reservation[];
  cursor: string | null;
}

interface Counter {
  name: string;
  pending: number | null;
  deferred: number | null;
  dropped: number | null;
}

interface HeldLock {
  name: string;
  shared: boolean;
  permits: number;
  holders: number;
  waiters: number;
  expires_in_ms: number | null;
}

interface Job {
  name: string;
  paused: boolean;
  next_tick: string | null;
  next_retry: string | null;
  running: Run | null;
  last_run: Run | null;
  tasks: { due: number; running: number; failed: number; oldest_due: string | null } | null;
}

interface Run {
  tick: string;
  attempt: number;
  manual: boolean;
  state: string;
  instance: string;
  started_at: string;
  finished_at: string | null;
  error: string | null;
}

interface Topic {
  way: "in" | "out";
  source: string;
  topic: string;
  waiting: number;
  since: string | null;
}

interface Sale {
  running: boolean;
  buyers: number;
  units: number;
  verdicts: string;
}

declare class Chart {
  constructor(canvas: HTMLElement, config: object);
  data: { datasets: object[] };
  options: object;
  update(): void;
}
