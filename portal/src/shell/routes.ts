import type { LucideIcon } from "lucide-react";
import type { ComponentType } from "react";

export interface PageRoute {
  path: string;
  /** Each page is a download of its own, made when it is first opened. */
  page: ComponentType;
  /** The page's entry in the menu, if it has one. */
  menu?: { label: string; icon: LucideIcon };
  adminsOnly?: boolean;
}

export const ROUTES: PageRoute[] = [
  // Overview, Jobs, Submit

  // Files

  // Terminal, Apps

  // Account, Admin
];
