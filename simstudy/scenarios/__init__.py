"""Drawing one data set from parts: functions whose arguments are filled, by name, from its keys."""
