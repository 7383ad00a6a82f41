"""A suite is a function of a Lab that measures one target and adds it to the report."""
