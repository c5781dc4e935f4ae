"""Per provider: its rules, its schema dialect both ways, and its call and result shapes."""
