import { StreamLanguage } from "@codemirror/language";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { Box, Button, Group, Menu, SegmentedControl, Stack, Text, TextInput } from "@mantine/core";
import { ChevronDown } from "lucide-react";
import { useState } from "react";
import { call } from "../../api/client";
import { useMe } from "../../api/me";
import { useAction, useApi } from "../../api/queries";
import type { Reply, Template } from "../../api/types";
import { Confirm } from "../../components/Confirm";
import { Editor } from "../../components/Editor";
import { FormDialog } from "../../components/FormDialog";
import { Section } from "../../components/Section";
import { Failure } from "../../components/states";
import { useDialog } from "../../components/useDialog";
import { Warnings } from "../../components/Warnings";
import { hasCommands, templateOf, type Draft, type DraftProps } from "./draft";

const SHELL = StreamLanguage.define(shell);
const TEMPLATES_OFFERED = 6;
const SOURCES = [
  { value: "text", label: "Write it here" },
  { value: "file", label: "Use a file" },
];

const templatePath = (name: string) => `/templates/${encodeURIComponent(name)}`;

function SaveTemplate({ draft, name, onClose }: { draft: Draft; name: string; onClose: () => void }) {
  return (
    <FormDialog
      title="Save as a template"
      verb="Save"
      send={(field) => call("PUT", templatePath(field("name")), { json: { script: templateOf(draft) } })}
      refreshes={["/templates"]}
      onClose={onClose}
    >
      <Text size="sm">
        It keeps the script and the resources, but not the modules. It replaces a template of yours with the same name.
      </Text>
      <TextInput name="name" label="Name" defaultValue={name} required data-autofocus />
    </FormDialog>
  );
}

interface TemplatesProps {
  draft: Draft;
  templates: Template[];
  onChoose: (template: Template) => void;
}

function Templates({ draft, templates, onChoose }: TemplatesProps) {
  const saving = useDialog();
  const replacing = useDialog<Template>();
  const deleting = useDialog<Template>();
  const remove = useAction((name: string) => call("DELETE", templatePath(name)), { refreshes: ["/templates"] });
  const shown = templates.find(({ script }) => script === draft.script);
  const choose = hasCommands(draft.script) && !shown ? replacing.open : onChoose;
  return (
    <>
      <Menu position="bottom-end" width={320} shadow="md" withInitialFocusPlaceholder={false}>
        <Menu.Target>
          <Button variant="default" size="xs" rightSection={<ChevronDown size={14} />}>
            Templates
          </Button>
        </Menu.Target>
        <Menu.Dropdown mah="70vh" style={{ overflowY: "auto" }}>
          {templates.map((template) => (
            <Menu.Item key={`${template.origin}/${template.name}`} onClick={() => choose(template)}>
              {template.name}
              <Text size="xs" c="dimmed" lineClamp={2}>
                {template.description}
              </Text>
            </Menu.Item>
          ))}
          <Menu.Divider />
          {draft.source === "text" && <Menu.Item onClick={() => saving.open(true)}>Save as a template…</Menu.Item>}
          {shown?.origin === "user" && <Menu.Item onClick={() => deleting.open(shown)}>Delete {shown.name}…</Menu.Item>}
        </Menu.Dropdown>
      </Menu>
      {saving.subject && (
        <SaveTemplate draft={draft} name={shown?.origin === "user" ? shown.name : ""} onClose={saving.close} />
      )}
      <Confirm
        opened={replacing.subject !== null}
        title="Replace your script?"
        verb="Replace it"
        onConfirm={() => replacing.subject && onChoose(replacing.subject)}
        onClose={replacing.close}
      >
        The template takes the place of what you have written.
      </Confirm>
      <Confirm
        opened={deleting.subject !== null}
        title="Delete this template?"
        verb="Delete it"
        onConfirm={() => deleting.subject && remove.mutate(deleting.subject.name)}
        onClose={deleting.close}
      >
        Its script stays in the form.
      </Confirm>
    </>
  );
}

/** The first few templates, in plain view while there is nothing to lose by choosing one. */
function Starters({ templates, onChoose }: Omit<TemplatesProps, "draft">) {
  if (templates.length === 0) return null;
  return (
    <Group gap="xs">
      <Text size="sm" c="dimmed">
        Or start from
      </Text>
      {templates.slice(0, TEMPLATES_OFFERED).map((template) => (
        <Button
          key={`${template.origin}/${template.name}`}
          variant="light"
          size="compact-sm"
          title={template.description}
          onClick={() => onChoose(template)}
        >
          {template.name}
        </Button>
      ))}
    </Group>
  );
}

export function ScriptSection({ draft, change }: DraftProps) {
  const { home } = useMe();
  const templates = useApi<Reply<"listTemplates">>("/templates");
  const [edition, setEdition] = useState(0);
  const choose = ({ script }: Template) => {
    change({ source: "text", script });
    setEdition(edition + 1);
  };
  const actions = (
    <>
      <SegmentedControl
        size="xs"
        aria-label="Source of the script"
        data={SOURCES}
        value={draft.source}
        onChange={(source) => change({ source: source as Draft["source"] })}
      />
      <Templates draft={draft} templates={templates.data?.templates ?? []} onChoose={choose} />
    </>
  );
  return (
    <Section title="Script" actions={actions}>
      <Stack gap="sm">
        <Failure error={templates.error} />
        <Warnings warnings={templates.data?.warnings} />
        {draft.source === "text" ? (
          <Box bd="1px solid var(--mantine-color-default-border)" bdrs="md" style={{ overflow: "hidden" }}>
            <Editor
              key={edition}
              label="Script"
              initialText={draft.script}
              extensions={SHELL}
              height={240}
              onChange={(script) => change({ script })}
            />
          </Box>
        ) : (
          <TextInput
            label="Script's path"
            description="You can also pick a script under Files."
            placeholder={`${home}/job.sh`}
            value={draft.path}
            onChange={(event) => change({ path: event.target.value })}
          />
        )}
        {draft.source === "text" && !hasCommands(draft.script) && (
          <Starters templates={templates.data?.templates ?? []} onChoose={choose} />
        )}
        <TextInput
          label="Folder to run in"
          placeholder={draft.source === "file" ? "The script's folder" : home}
          value={draft.folder}
          onChange={(event) => change({ folder: event.target.value })}
        />
      </Stack>
    </Section>
  );
}
