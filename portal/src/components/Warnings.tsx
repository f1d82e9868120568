import { Alert } from "@mantine/core";
import { TriangleAlert } from "lucide-react";
import { asSentence } from "../format";

export function Warnings({ warnings = [] }: { warnings?: string[] }) {
  if (warnings.length === 0) return null;
  return (
    <Alert color="yellow" role="status" icon={<TriangleAlert size={18} />} className="failure">
      {warnings.map(asSentence).join("\n")}
    </Alert>
  );
}
