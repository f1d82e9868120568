import { TabbedPage } from "../../components/TabbedPage";
import { ApprovalsTab } from "./ApprovalsTab";
import { HealthTab } from "./HealthTab";
import { HostsTab } from "./HostsTab";
import { InvitationsTab } from "./InvitationsTab";

export default function AdminPage() {
  return (
    <TabbedPage
      title="Admin"
      description="Requests to decide, and the hosts of the cluster"
      tabs={[
        { name: "approvals", label: "Approvals", content: ApprovalsTab },
        { name: "hosts", label: "Hosts", content: HostsTab },
        { name: "health", label: "Health", content: HealthTab },
        { name: "invitations", label: "Invitations", content: InvitationsTab },
      ]}
    />
  );
}
