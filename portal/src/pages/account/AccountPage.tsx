import { useMe } from "../../api/me";
import { TabbedPage } from "../../components/TabbedPage";
import { AccessTab } from "./AccessTab";
import { KeysTab } from "./KeysTab";
import { QuotaTab } from "./QuotaTab";
import { TokensTab } from "./TokensTab";
import { UsageTab } from "./UsageTab";

export default function AccountPage() {
  const { user, home } = useMe();
  return (
    <TabbedPage
      title="Account"
      description={`${user} · ${home}`}
      tabs={[
        { name: "usage", label: "Usage", content: UsageTab },
        { name: "quota", label: "Quota", content: QuotaTab },
        { name: "access", label: "Access", content: AccessTab },
        { name: "keys", label: "SSH keys", content: KeysTab },
        { name: "tokens", label: "Tokens", content: TokensTab },
      ]}
    />
  );
}
