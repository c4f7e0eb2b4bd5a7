/** Waits that double, each multiplied by a random number within `jitter`. */
export class Backoff {
  #wait: number;

  constructor(
    private readonly first: number,
    private readonly longest: number,
    private readonly jitter: readonly [number, number],
  ) {
    this.#wait = first;
  }

  reset(): void {
    this.#wait = this.first;
  }

  next(): number {
    const [least, most] = this.jitter;
    const seconds = this.#wait * (least + (most - least) * Math.random());
    this.#wait = Math.min(this.#wait * 2, this.longest);
    return seconds;
  }
}
