import { Fragment, type ReactNode } from "react";

/** Names with their values. One with no value is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(facts)
        .filter(([, value]) => value != null && value !== "" && value !== false)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt className="quiet">{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}
