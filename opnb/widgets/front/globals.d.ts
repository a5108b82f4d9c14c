// Types that most of the widgets' modules name in their JSDoc.

type Link = import("./link.js").Link;
type Shell = import("../cockpit/front/shell.js").Shell;
type WidgetModel = import("@anywidget/types").AnyModel;
