import { createContext, useContext } from "react";
import type { Reply } from "./types";

export type Me = Reply<"getMe">;

export const MeContext = createContext<Me | null>(null);

/** Who is logged in. */
export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error("useMe is for pages behind the login");
  return me;
}
