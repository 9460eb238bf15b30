import type { ComponentType } from "preact";
import Drops from "../pages/drops";
import Overview from "../pages/overview";
import Retained from "../pages/retained";
import Sessions from "../pages/sessions";
import Subscriptions from "../pages/subscriptions";
import Trace from "../pages/trace";
import type { IconName } from "../ui";

export interface Section {
  /** The first segment of its URLs. The page reads the rest with useRoute. */
  name: string;
  label: string;
  icon: IconName;
  /** The heading that goes before it in the navigation. */
  heading?: string;
  page?: ComponentType;
  /** In place of page, for one that is fetched when it is first opened. */
  load?: () => Promise<{ default: ComponentType }>;
}

export const sections: Section[] = [
  { name: "", label: "Overview", icon: "overview", page: Overview },
  { name: "sessions", label: "Sessions", icon: "sessions", heading: "Traffic", page: Sessions },
  { name: "subscriptions", label: "Subscriptions", icon: "subscriptions", page: Subscriptions },
  { name: "retained", label: "Retained", icon: "retained", page: Retained },
  { name: "drops", label: "Drops", icon: "drops", page: Drops },
  { name: "client", label: "MQTT client", icon: "client", heading: "Tools", load: () => import("../pages/client") },
  { name: "trace", label: "Trace", icon: "trace", page: Trace },
  { name: "security", label: "Security", icon: "security", heading: "Broker", load: () => import("../pages/security") },
  { name: "extensions", label: "Extensions", icon: "extensions", load: () => import("../pages/extensions") },
  { name: "cluster", label: "Cluster", icon: "cluster", load: () => import("../pages/cluster") },
];
