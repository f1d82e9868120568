import { Box, Button, Paper } from "@mantine/core";
import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { Page } from "../../components/Page";
import { Crumbs } from "./Crumbs";
import classes from "./files.module.css";
import { baseName, contentUrl, shown, type Place } from "./places";

interface Props {
  place: Place;
  actions?: ReactNode;
  notices?: ReactNode;
  /** Controls beside the path. */
  tools?: ReactNode;
  children: ReactNode;
}

/** What is around an open file of any kind. */
export function FileFrame({ place, actions, notices, tools, children }: Props) {
  const download = (
    <Button component="a" href={contentUrl(place)} download variant="default" px="sm" aria-label="Download">
      <Download size={16} />
      <Box component="span" visibleFrom="xs" ml="xs">
        Download
      </Box>
    </Button>
  );
  return (
    <Page
      fill
      title={shown(baseName(place.path))}
      description={place.job && `As job ${place.job} sees it`}
      actions={
        <>
          {download}
          {actions}
        </>
      }
    >
      {notices}
      <Paper withBorder className={classes.frame}>
        <div className={classes.bar}>
          <Crumbs place={place} />
          {tools}
        </div>
        {children}
      </Paper>
    </Page>
  );
}
