//! Files as people save them, and replies as small models write them.
