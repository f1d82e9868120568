import {
  AppWindow,
  Folder,
  LayoutDashboard,
  List,
  Send,
  ShieldCheck,
  SquareTerminal,
  UserRound,
  type LucideIcon,
} from "lucide-react";
import { lazy, type ComponentType } from "react";
import OverviewPage from "../pages/overview/OverviewPage";

export interface PageRoute {
  path: string;
  /** Each page but the first is a download of its own, made when it is first opened. */
  page: ComponentType;
  /** The page's entry in the menu, if it has one. */
  menu?: { label: string; icon: LucideIcon };
  adminsOnly?: boolean;
}

export const ROUTES: PageRoute[] = [
  { path: "/", page: OverviewPage, menu: { label: "Overview", icon: LayoutDashboard } },
  { path: "/jobs", page: lazy(() => import("../pages/jobs/JobsPage")), menu: { label: "Jobs", icon: List } },
  { path: "/jobs/:id", page: lazy(() => import("../pages/job/JobPage")) },
  { path: "/submit", page: lazy(() => import("../pages/submit/SubmitPage")), menu: { label: "Submit", icon: Send } },

  { path: "/files", page: lazy(() => import("../pages/files/FilesPage")), menu: { label: "Files", icon: Folder } },

  {
    path: "/terminal",
    page: lazy(() => import("../pages/terminal/TerminalPage")),
    menu: { label: "Terminal", icon: SquareTerminal },
  },
  { path: "/apps", page: lazy(() => import("../pages/apps/AppsPage")), menu: { label: "Apps", icon: AppWindow } },

  {
    path: "/account",
    page: lazy(() => import("../pages/account/AccountPage")),
    menu: { label: "Account", icon: UserRound },
  },
  {
    path: "/admin",
    page: lazy(() => import("../pages/admin/AdminPage")),
    menu: { label: "Admin", icon: ShieldCheck },
    adminsOnly: true,
  },
];
