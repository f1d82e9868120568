import { Checkbox } from "@mantine/core";
import { Inbox } from "lucide-react";
import { useState } from "react";
import { Petitions } from "../../components/Petitions";
import { Section } from "../../components/Section";
import { Empty } from "../../components/states";

export function ApprovalsTab() {
  const [all, setAll] = useState(false);
  return (
    <>
      <Checkbox label="Show past requests too" checked={all} onChange={(event) => setAll(event.target.checked)} />
      <Section title="Quota requests" flush>
        <Petitions
          kind="quota"
          all={all}
          empty={
            <Empty icon={Inbox} title="Nothing to decide">
              Requests for more GPUs wait here, unless a rule grants them.
            </Empty>
          }
        />
      </Section>
      <Section title="Access requests" flush>
        <Petitions
          kind="access"
          all={all}
          empty={
            <Empty icon={Inbox} title="Nothing to decide">
              Requests to join an account wait here. Its sponsors can decide them too.
            </Empty>
          }
        />
      </Section>
    </>
  );
}
