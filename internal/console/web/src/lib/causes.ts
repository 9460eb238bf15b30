// Why the broker drops a message, in an operator's words.
import type { Tone } from "../ui";
import { words } from "./format";

interface Cause {
  label: string;
  /** Bad if the messages had been acknowledged; neutral if MQTT or the client asked for it. */
  tone: Tone;
  advice?: string;
}

export const causes: Record<string, Cause> = {
  backlog_full: {
    label: "Backlog full",
    tone: "bad",
    advice: "A mailbox reached its limit on messages or bytes, and lost its oldest.",
  },
  backlog_age: { label: "Backlog too old", tone: "bad", advice: "They waited longer than limits.mailbox_age or limits.stream_age." },
  backlog_budget: {
    label: "Backlog budget spent",
    tone: "bad",
    advice: "The backlogs passed their shared budget, and the largest lost its oldest.",
  },
  dead_letters_full: { label: "Dead letters full", tone: "bad", advice: "A sink rejected them, and its dead letters had no room." },
  storage_failed: { label: "Storage failed", tone: "bad", advice: "Storage could not confirm a write." },
  queue_full: {
    label: "Slow subscriber",
    tone: "warning",
    advice: "A connection does not read fast enough to stay within the limits on its queue.",
  },
  not_authorized: { label: "Not authorized", tone: "warning", advice: "A grant or a policy refused the topic." },
  auth_unavailable: { label: "Authorizer unavailable", tone: "warning", advice: "An authorizer failed, or ran out of time." },
  rate_limited: { label: "Over a rate limit", tone: "warning", advice: "A client went over one of the configured rates." },
  rejected: { label: "Rejected", tone: "warning", advice: "An interceptor rejected them." },
  intercept_failed: { label: "Interceptor failed", tone: "warning", advice: "An interceptor failed, or ran out of time." },
  packet_too_large: { label: "Too large", tone: "warning", advice: "They were over limits.packet_size, or the subscriber's own limit." },
  topic_too_deep: { label: "Topic too deep", tone: "warning", advice: "The topic has more levels than limits.topic_levels." },
  invalid_payload: { label: "Invalid payload", tone: "warning", advice: "A payload that is marked as UTF-8 is not." },
  expired: { label: "Expired", tone: "neutral", advice: "The message's or the session's expiry interval was over." },
  offline: { label: "Offline at QoS 0", tone: "neutral", advice: "QoS 0 messages do not wait for a client that is offline." },
  subscription_ended: {
    label: "Subscription ended",
    tone: "neutral",
    advice: "A session or a shared group ended, and its backlog with it.",
  },
  clean_start: { label: "Clean start", tone: "neutral", advice: "The client asked for a new session, which discards the backlog." },
  deleted: { label: "Session deleted", tone: "neutral", advice: "An operator deleted the session." },
};

export const causeOf = (name: string): Cause => (Object.hasOwn(causes, name) ? causes[name]! : { label: words(name), tone: "warning" });
