// Topics and filters. The broker answers a bad one by closing the connection, so they are checked here first.

const longest = 65_535;

/** Says what keeps text from being one of MQTT's strings, if anything does. */
export function stringProblem(text: string): string | undefined {
  if (text.includes("\0")) return "It may not have a zero character.";
  if (new TextEncoder().encode(text).length > longest) return "It may have 65,535 bytes at most.";
  return undefined;
}

export function topicProblem(topic: string): string | undefined {
  if (topic === "") return "Enter a topic, such as hello/weir.";
  if (/[+#]/.test(topic)) return "+ and # are for subscribing. A message's topic has neither.";
  return stringProblem(topic);
}

export function filterProblem(filter: string): string | undefined {
  if (filter === "") return "Enter a filter, such as hello/#.";
  if (filter.startsWith("$share/") && !/^\$share\/[^/+#]+\/./s.test(filter)) return "A shared subscription is $share/GROUP/FILTER.";
  const levels = filter.split("/");
  if (levels.some((level, i) => level.includes("#") && (level !== "#" || i < levels.length - 1))) {
    return "# must be the whole of the last level, as in plant/#.";
  }
  if (levels.some((level) => level.includes("+") && level !== "+")) return "+ must be a whole level, as in plant/+/temperature.";
  return stringProblem(filter);
}

export function withoutShare(filter: string): string {
  return filter.replace(/^\$share\/[^/]+\//, "");
}

/** Returns the test of whether a topic matches the filter. */
export function matcherOf(filter: string): (topic: string) => boolean {
  const wanted = withoutShare(filter).split("/");
  const startsWild = wanted[0] === "+" || wanted[0] === "#";
  return (topic) => {
    if (startsWild && topic.startsWith("$")) return false; // MQTT-4.7.2-1
    const levels = topic.split("/");
    for (const [i, level] of wanted.entries()) {
      if (level === "#") return true;
      if (i === levels.length || (level !== "+" && level !== levels[i])) return false;
    }
    return levels.length === wanted.length;
  };
}
