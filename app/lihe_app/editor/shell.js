// What surrounds every tab.
