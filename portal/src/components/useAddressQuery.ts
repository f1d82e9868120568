import { useSearchParams } from "wouter";
import { useSearch } from "wouter/use-browser-location";

/** As wouter's useSearchParams, which decodes twice and so would read a name with "%20" in it as another. */
export function useAddressQuery() {
  const [, setParameters] = useSearchParams();
  return [new URLSearchParams(useSearch()), setParameters] as const;
}
