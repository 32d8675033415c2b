"""Whether risks are right, and offers reach people, alike in every subgroup."""
