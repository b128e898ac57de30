import { Stage } from "./canvas/Stage";
import { host } from "./host";
import { Breadcrumbs } from "./panels/Breadcrumbs";
import { DetailsPanel } from "./panels/DetailsPanel";
import { DropZone } from "./panels/DropZone";
import { Search } from "./panels/Search";
import { SharingPanel } from "./panels/SharingPanel";
import { Sidebar } from "./panels/Sidebar";
import { StatusLine } from "./panels/StatusLine";
import { showSharing } from "./state/actions";
import { isSharingOpen } from "./state/store";

export function App() {
  const sharingOpen = isSharingOpen.value;
  return (
    <div class="app">
      <Sidebar />
      <main>
        <div class="toolbar">
          <Search />
          <Breadcrumbs />
          <button class="sharing-toggle" aria-pressed={sharingOpen} onClick={() => showSharing(!sharingOpen)}>
            Sharing
          </button>
        </div>
        <Stage>
          {sharingOpen && <SharingPanel onClose={() => showSharing(false)} />}
          <DetailsPanel />
        </Stage>
        <StatusLine />
      </main>
      {!host.isFile && <DropZone />}
    </div>
  );
}
