// Shows a form in Swing: light in Metal, and dark in Nimbus. toolkits.py describes its arguments and files.
import java.awt.*;
import java.nio.file.*;
import java.util.*;
import java.util.List;
import java.util.function.Supplier;
import javax.swing.*;

public class SwingForm {
    static Map<String, Supplier<Object>> readers = new LinkedHashMap<>();

    static JComponent control(String kind, String caption, String value, String[] options) {
        switch (kind) {
            case "text", "password":
                JTextField entry = kind.equals("text") ? new JTextField(value, 16) : new JPasswordField(value, 16);
                readers.put(caption, entry::getText);
                return entry;
            case "area":
                JTextArea area = new JTextArea(value, 4, 16);
                readers.put(caption, area::getText);
                return new JScrollPane(area);
            case "spin":
                JSpinner spin = new JSpinner(new SpinnerNumberModel(Integer.parseInt(value), 0, 500, 1));
                readers.put(caption, spin::getValue);
                return spin;
            case "check", "switch":
                JCheckBox box = new JCheckBox(kind.equals("check") ? caption : "", value.equals("1"));
                box.setMnemonic(caption.charAt(0));
                readers.put(caption, () -> box.isSelected() ? 1 : 0);
                return box;
            case "radio":
                JPanel row = new JPanel(new FlowLayout(FlowLayout.LEFT, 0, 0));
                ButtonGroup group = new ButtonGroup();
                for (String option : options) {
                    JRadioButton button = new JRadioButton(option, option.equals(value));
                    button.setActionCommand(option);
                    group.add(button);
                    row.add(button);
                }
                readers.put(caption, () -> group.getSelection().getActionCommand());
                return row;
            case "list":
                JList<String> list = new JList<>(options);
                list.setVisibleRowCount(6);
                list.setSelectedValue(value, false);
                readers.put(caption, list::getSelectedValue);
                return new JScrollPane(list);
            default:
                JComboBox<String> combo = new JComboBox<>(options);
                combo.setSelectedItem(value);
                readers.put(caption, combo::getSelectedItem);
                return combo;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        String layout = arguments[1], form = Files.readString(folder.resolve("form"));
        if (arguments[2].equals("dark")) {
            Map.of("control", 0x3c3f41, "nimbusBase", 0x121e31, "nimbusBlueGrey", 0x2d3034,
                    "nimbusLightBackground", 0x25282b, "text", 0xe6e6e6, "menuText", 0xe6e6e6)
                .forEach((name, color) -> UIManager.put(name, new Color(color)));
            UIManager.setLookAndFeel("javax.swing.plaf.nimbus.NimbusLookAndFeel");
        }
        JFrame window = new JFrame("Form");
        JPanel grid = new JPanel(new GridBagLayout());
        window.setJMenuBar(new JMenuBar());
        Map<String, JComponent> menus = new HashMap<>(Map.of("", window.getJMenuBar()));
        List<String> chosen = new ArrayList<>();
        int beside = layout.equals("left") || layout.equals("right") ? 1 : 0;
        for (String line : form.split("\n")) {
            String[] part = line.split("\t");
            String caption = part[1];
            if (part[0].equals("menu")) {
                int cut = caption.lastIndexOf('>');
                String name = caption.substring(cut + 1);
                JMenuItem item = form.contains("\t" + caption + ">") ? new JMenu(name) : new JMenuItem(name);
                item.setMnemonic(name.charAt(0));
                item.setEnabled(part[4].equals("1"));
                item.addActionListener(event -> chosen.add(caption));
                menus.get(caption.substring(0, Math.max(0, cut))).add(item);
                menus.put(caption, item);
                continue;
            }
            JComponent widget = control(part[0], caption, part[2], part[3].split("\\|"));
            widget.setEnabled(part[4].equals("1"));
            GridBagConstraints at = new GridBagConstraints();
            at.insets = new Insets(3, 6, 3, 6);
            at.gridy = 2 * Integer.parseInt(part[5]);
            at.gridx = 2 * Integer.parseInt(part[6]);
            at.anchor = layout.equals("right") ? GridBagConstraints.EAST : GridBagConstraints.WEST;
            if (part[7].equals("1")) {
                JLabel label = new JLabel(caption + ":".repeat(beside));
                label.setDisplayedMnemonic(caption.charAt(0));
                grid.add(label, at);
            }
            at.gridx += beside;
            at.gridy += 1 - beside;
            at.fill = GridBagConstraints.HORIZONTAL;
            grid.add(widget, at);
        }
        readers.put("menu", () -> String.join("|", chosen));
        new javax.swing.Timer(100, event -> {
            StringBuilder state = new StringBuilder();
            readers.forEach((name, read) -> state.append(name + "\t" + read.get().toString().replace("\n", "\\n") + "\n"));
            try {
                Files.move(Files.writeString(folder.resolve("next"), state), folder.resolve("state"), StandardCopyOption.ATOMIC_MOVE);
            } catch (java.io.IOException error) {
                throw new RuntimeException(error);
            }
        }).start();
        window.add(grid);
        window.pack();
        window.setLocation(20, 10);
        window.setVisible(true);
    }
}
